BEGIN TRANSACTION;
CREATE TABLE `message` (
          `id` text PRIMARY KEY,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_message_session_id_session_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
        );
INSERT INTO "message" VALUES('msg_2b444948c001QdiqdVjBFiPbjY','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320723084,1798320723108,'{"role":"user","time":{"created":1798320723084},"agent":"build","model":{"providerID":"mock","modelID":"large"}}');
INSERT INTO "message" VALUES('msg_2b4449547001rDUh0wMR5Q5PJt','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320723271,1798320723797,'{"parentID":"msg_2b444948c001QdiqdVjBFiPbjY","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0.0315,"tokens":{"total":10100,"input":10000,"output":100,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"large","providerID":"mock","time":{"created":1798320723271,"completed":1798320723795},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2b444a47b001E019JDpwraVMqX','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320727164,1798320727171,'{"role":"user","time":{"created":1798320727164},"agent":"build","model":{"providerID":"mock","modelID":"large"}}');
INSERT INTO "message" VALUES('msg_2b444a4d6001PdTVXTgNI7syu5','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320727254,1798320727495,'{"parentID":"msg_2b444a47b001E019JDpwraVMqX","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0.0174,"tokens":{"total":12200,"input":4000,"output":150,"reasoning":50,"cache":{"write":0,"read":8000}},"modelID":"large","providerID":"mock","time":{"created":1798320727254,"completed":1798320727489},"finish":"tool-calls"}');
INSERT INTO "message" VALUES('msg_2b444a5d1001G3M5BNBKNqH1t9','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320727505,1798320727622,'{"parentID":"msg_2b444a47b001E019JDpwraVMqX","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0.0138,"tokens":{"total":13300,"input":2000,"output":230,"reasoning":70,"cache":{"write":0,"read":11000}},"modelID":"large","providerID":"mock","time":{"created":1798320727505,"completed":1798320727617},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2b444ab4b0010WThiRW3bqm5uk','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320728907,1798320728909,'{"role":"user","time":{"created":1798320728907},"agent":"build","model":{"providerID":"mock","modelID":"large"}}');
INSERT INTO "message" VALUES('msg_2b444ab5a001K4KgH5yDfwdD8G','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320728922,1798320729219,'{"parentID":"msg_2b444ab4b0010WThiRW3bqm5uk","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0.04425,"tokens":{"total":14150,"input":14000,"output":150,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"large","providerID":"mock","time":{"created":1798320728922,"completed":1798320729218},"finish":"tool-calls"}');
INSERT INTO "message" VALUES('msg_2b444abdc0016SMIFL27sYeyek','ses_d4bbb5445ffeobIKhSaOmOWFEk',1798320729053,1798320729059,'{"role":"user","time":{"created":1798320729053},"agent":"general","model":{"providerID":"mock","modelID":"large"}}');
INSERT INTO "message" VALUES('msg_2b444ac050014fSYBg6rBrcRmS','ses_d4bbb5445ffeobIKhSaOmOWFEk',1798320729093,1798320729167,'{"parentID":"msg_2b444abdc0016SMIFL27sYeyek","role":"assistant","mode":"general","agent":"general","path":{"cwd":"/scratch/work","root":"/"},"cost":0.0159,"tokens":{"total":5060,"input":5000,"output":60,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"large","providerID":"mock","time":{"created":1798320729093,"completed":1798320729166},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2b444ac91001218COfGiVTbNEk','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320729233,1798320729383,'{"parentID":"msg_2b444ab4b0010WThiRW3bqm5uk","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0.04875,"tokens":{"total":15250,"input":15000,"output":250,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"large","providerID":"mock","time":{"created":1798320729233,"completed":1798320729382},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2b444b259001mLUm4GPPgdJuDU','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320730713,1798320730714,'{"role":"user","model":{"providerID":"mock","modelID":"large"},"agent":"build","time":{"created":1798320730713}}');
INSERT INTO "message" VALUES('msg_2b444b28f001DkEp4WQa7eckGS','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320730767,1798320730844,'{"role":"assistant","parentID":"msg_2b444b259001mLUm4GPPgdJuDU","mode":"compaction","agent":"compaction","summary":true,"path":{"cwd":"/scratch/work","root":"/"},"cost":0.06,"tokens":{"total":16800,"input":16000,"output":800,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"large","providerID":"mock","time":{"created":1798320730767,"completed":1798320730843},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2b444b7f20010CKQTx9UAO4cV7','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320732149,1798320732153,'{"role":"user","time":{"created":1798320732149},"agent":"build","model":{"providerID":"mock","modelID":"large"}}');
INSERT INTO "message" VALUES('msg_2b444b818001U1mGWBKrHbSqRE','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320732184,1798320732264,'{"parentID":"msg_2b444b7f20010CKQTx9UAO4cV7","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0.0198,"tokens":{"total":6120,"input":6000,"output":120,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"large","providerID":"mock","time":{"created":1798320732184,"completed":1798320732262},"finish":"stop"}');
CREATE TABLE "migration" (id TEXT PRIMARY KEY, time_completed INTEGER NOT NULL);
INSERT INTO "migration" VALUES('20260127222353_familiar_lady_ursula',1798320714579);
INSERT INTO "migration" VALUES('20260211171708_add_project_commands',1798320714581);
INSERT INTO "migration" VALUES('20260213144116_wakeful_the_professor',1798320714581);
INSERT INTO "migration" VALUES('20260225215848_workspace',1798320714581);
INSERT INTO "migration" VALUES('20260227213759_add_session_workspace_id',1798320714585);
INSERT INTO "migration" VALUES('20260228203230_blue_harpoon',1798320714587);
INSERT INTO "migration" VALUES('20260303231226_add_workspace_fields',1798320714587);
INSERT INTO "migration" VALUES('20260309230000_move_org_to_state',1798320714595);
INSERT INTO "migration" VALUES('20260312043431_session_message_cursor',1798320714595);
INSERT INTO "migration" VALUES('20260323234822_events',1798320714597);
INSERT INTO "migration" VALUES('20260410174513_workspace-name',1798320714597);
INSERT INTO "migration" VALUES('20260413175956_chief_energizer',1798320714597);
INSERT INTO "migration" VALUES('20260423070820_add_icon_url_override',1798320714597);
INSERT INTO "migration" VALUES('20260427172553_slow_nightmare',1798320714597);
INSERT INTO "migration" VALUES('20260428004200_add_session_path',1798320714598);
INSERT INTO "migration" VALUES('20260501142318_next_venus',1798320714599);
INSERT INTO "migration" VALUES('20260504145000_add_sync_owner',1798320714599);
INSERT INTO "migration" VALUES('20260507164347_add_workspace_time',1798320714602);
INSERT INTO "migration" VALUES('20260510033149_session_usage',1798320714603);
INSERT INTO "migration" VALUES('20260511000411_data_migration_state',1798320714609);
INSERT INTO "migration" VALUES('20260511173437_session-metadata',1798320714609);
INSERT INTO "migration" VALUES('20260601010001_normalize_storage_paths',1798320714613);
INSERT INTO "migration" VALUES('20260601202201_amazing_prowler',1798320714613);
INSERT INTO "migration" VALUES('20260602002951_lowly_union_jack',1798320714615);
INSERT INTO "migration" VALUES('20260602182828_add_project_directories',1798320714616);
INSERT INTO "migration" VALUES('20260603001617_session_message_projection_indexes',1798320714617);
INSERT INTO "migration" VALUES('20260603040000_session_message_projection_order',1798320714617);
INSERT INTO "migration" VALUES('20260603141458_session_input_inbox',1798320714618);
INSERT INTO "migration" VALUES('20260603160727_jittery_ezekiel_stane',1798320714621);
INSERT INTO "migration" VALUES('20260604172448_event_sourced_session_input',1798320714622);
INSERT INTO "migration" VALUES('20260605003541_add_session_context_snapshot',1798320714622);
INSERT INTO "migration" VALUES('20260605042240_add_context_epoch_agent',1798320714623);
INSERT INTO "migration" VALUES('20260611035744_credential',1798320714674);
INSERT INTO "migration" VALUES('20260611192811_lush_chimera',1798320714675);
INSERT INTO "migration" VALUES('20260612174303_project_dir_strategy',1798320714675);
INSERT INTO "migration" VALUES('20260622142730_simplify_session_context_epoch',1798320714675);
INSERT INTO "migration" VALUES('20260622170816_reset_v2_session_state',1798320714675);
INSERT INTO "migration" VALUES('20260622202450_simplify_session_input',1798320714676);
CREATE TABLE `part` (
          `id` text PRIMARY KEY,
          `message_id` text NOT NULL,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_part_message_id_message_id_fk` FOREIGN KEY (`message_id`) REFERENCES `message`(`id`) ON DELETE CASCADE
        );
INSERT INTO "part" VALUES('prt_2b4449494001f9vvfvJQFeLNtp','msg_2b444948c001QdiqdVjBFiPbjY','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320723116,1798320723124,'{"type":"text","text":"turn 1"}');
INSERT INTO "part" VALUES('prt_2b4449724001jO5PcazeHSHj15','msg_2b4449547001rDUh0wMR5Q5PJt','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320723749,1798320723754,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b444972f001wtZzZVEERhjt47','msg_2b4449547001rDUh0wMR5Q5PJt','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320723759,1798320723773,'{"type":"text","text":"Mock reply 2.","time":{"start":1798320723759,"end":1798320723771}}');
INSERT INTO "part" VALUES('prt_2b4449743001hes62nyWLZGKym','msg_2b4449547001rDUh0wMR5Q5PJt','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320723779,1798320723783,'{"reason":"stop","type":"step-finish","tokens":{"total":10100,"input":10000,"output":100,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.0315}');
INSERT INTO "part" VALUES('prt_2b444a47d001E4fcxF6fQSr899','msg_2b444a47b001E019JDpwraVMqX','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320727173,1798320727175,'{"type":"text","text":"turn 2 (tool call)"}');
INSERT INTO "part" VALUES('prt_2b444a51f0014vZbhjUCduK1XS','msg_2b444a4d6001PdTVXTgNI7syu5','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320727328,1798320727329,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b444a52c001nQkSBn1NyMycgj','msg_2b444a4d6001PdTVXTgNI7syu5','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320727340,1798320727457,'{"type":"tool","tool":"read","callID":"call_3","state":{"status":"completed","input":{"filePath":"/scratch/work/note.txt"},"output":"<path>text","metadata":{"preview":"hello","truncated":false,"loaded":[],"display":{"type":"file","path":"/scratch/work/note.txt","text":"hello","lineStart":1,"lineEnd":1,"totalLines":1,"truncated":false}},"title":"/scratch/work/note.txt","time":{"start":1798320727387,"end":1798320727449}}}');
INSERT INTO "part" VALUES('prt_2b444a5ab001n700RYacevv08u','msg_2b444a4d6001PdTVXTgNI7syu5','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320727467,1798320727475,'{"reason":"tool-calls","type":"step-finish","tokens":{"total":12200,"input":4000,"output":150,"reasoning":50,"cache":{"write":0,"read":8000}},"cost":0.0174}');
INSERT INTO "part" VALUES('prt_2b444a610001aFn69KPYI5ym1r','msg_2b444a5d1001G3M5BNBKNqH1t9','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320727569,1798320727572,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b444a61f001btnlu4YCtkfZfh','msg_2b444a5d1001G3M5BNBKNqH1t9','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320727583,1798320727595,'{"type":"text","text":"Mock reply 4.","time":{"start":1798320727583,"end":1798320727592}}');
INSERT INTO "part" VALUES('prt_2b444a6300014raE78oHkpE7tK','msg_2b444a5d1001G3M5BNBKNqH1t9','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320727600,1798320727605,'{"reason":"stop","type":"step-finish","tokens":{"total":13300,"input":2000,"output":230,"reasoning":70,"cache":{"write":0,"read":11000}},"cost":0.0138}');
INSERT INTO "part" VALUES('prt_2b444ab4b002zBw3ofmAXQDImV','msg_2b444ab4b0010WThiRW3bqm5uk','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320728911,1798320728912,'{"type":"text","text":"turn 3 (subagent)"}');
INSERT INTO "part" VALUES('prt_2b444ab9b0015B4Y63hnYQLWOL','msg_2b444ab5a001K4KgH5yDfwdD8G','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320728987,1798320728989,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b444aba2001zRPjN15RX6vTl6','msg_2b444ab5a001K4KgH5yDfwdD8G','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320728994,1798320729198,'{"type":"tool","tool":"task","callID":"call_5","state":{"status":"completed","input":{"description":"Say hello","prompt":"Say hello.","subagent_type":"general"},"output":"text","metadata":{"parentSessionId":"ses_d4bbb6ea2ffeA0O67lbyH402Ki","sessionId":"ses_d4bbb5445ffeobIKhSaOmOWFEk","model":{"modelID":"large","providerID":"mock"},"truncated":false},"title":"Say hello","time":{"start":1798320729035,"end":1798320729197}}}');
INSERT INTO "part" VALUES('prt_2b444abe1001wviCOHBKSAZguQ','msg_2b444abdc0016SMIFL27sYeyek','ses_d4bbb5445ffeobIKhSaOmOWFEk',1798320729059,1798320729060,'{"type":"text","text":"Say hello."}');
INSERT INTO "part" VALUES('prt_2b444ac2f001FXN1cQzILtP4xv','msg_2b444ac050014fSYBg6rBrcRmS','ses_d4bbb5445ffeobIKhSaOmOWFEk',1798320729135,1798320729139,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b444ac36001KQl5LXYoZzNfMj','msg_2b444ac050014fSYBg6rBrcRmS','ses_d4bbb5445ffeobIKhSaOmOWFEk',1798320729142,1798320729149,'{"type":"text","text":"Mock reply 6.","time":{"start":1798320729142,"end":1798320729148}}');
INSERT INTO "part" VALUES('prt_2b444ac3f001bF9ouhch5kb5gR','msg_2b444ac050014fSYBg6rBrcRmS','ses_d4bbb5445ffeobIKhSaOmOWFEk',1798320729151,1798320729152,'{"reason":"stop","type":"step-finish","tokens":{"total":5060,"input":5000,"output":60,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.0159}');
INSERT INTO "part" VALUES('prt_2b444ac70001zQA1dooDuZks7m','msg_2b444ab5a001K4KgH5yDfwdD8G','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320729200,1798320729206,'{"reason":"tool-calls","type":"step-finish","tokens":{"total":14150,"input":14000,"output":150,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.04425}');
INSERT INTO "part" VALUES('prt_2b444ace2001uBJIHmjiTIZcoT','msg_2b444ac91001218COfGiVTbNEk','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320729314,1798320729343,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b444ad01001j6oqdjIIPPCYog','msg_2b444ac91001218COfGiVTbNEk','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320729345,1798320729359,'{"type":"text","text":"Mock reply 7.","time":{"start":1798320729345,"end":1798320729354}}');
INSERT INTO "part" VALUES('prt_2b444ad19001fliRUFzVkZ8eux','msg_2b444ac91001218COfGiVTbNEk','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320729370,1798320729371,'{"reason":"stop","type":"step-finish","tokens":{"total":15250,"input":15000,"output":250,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.04875}');
INSERT INTO "part" VALUES('prt_2b444b261001v0NQkXK0iec6MZ','msg_2b444b259001mLUm4GPPgdJuDU','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320730721,1798320730724,'{"type":"compaction","auto":false}');
INSERT INTO "part" VALUES('prt_2b444b2b1001jCdFdcK88cX0ZO','msg_2b444b28f001DkEp4WQa7eckGS','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320730801,1798320730809,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b444b2c1001vadb3vpih8Uyqt','msg_2b444b28f001DkEp4WQa7eckGS','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320730817,1798320730828,'{"type":"text","text":"<summary>text","time":{"start":1798320730817,"end":1798320730826}}');
INSERT INTO "part" VALUES('prt_2b444b2d1001kw4f7NVkB5FeHE','msg_2b444b28f001DkEp4WQa7eckGS','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320730833,1798320730834,'{"reason":"stop","type":"step-finish","tokens":{"total":16800,"input":16000,"output":800,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.06}');
INSERT INTO "part" VALUES('prt_2b444b7f7001HxkkcSgdvQf61x','msg_2b444b7f20010CKQTx9UAO4cV7','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320732159,1798320732166,'{"type":"text","text":"turn 4 (after compaction)"}');
INSERT INTO "part" VALUES('prt_2b444b8410010JCWXv8ZoVXf4N','msg_2b444b818001U1mGWBKrHbSqRE','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320732225,1798320732227,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b444b844001Yxq2keRKbJlZi4','msg_2b444b818001U1mGWBKrHbSqRE','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320732229,1798320732237,'{"type":"text","text":"Mock reply 9.","time":{"start":1798320732229,"end":1798320732235}}');
INSERT INTO "part" VALUES('prt_2b444b854001kmbV5uIV1FqzyD','msg_2b444b818001U1mGWBKrHbSqRE','ses_d4bbb6ea2ffeA0O67lbyH402Ki',1798320732244,1798320732249,'{"reason":"stop","type":"step-finish","tokens":{"total":6120,"input":6000,"output":120,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.0198}');
CREATE TABLE `session` (
          `id` text PRIMARY KEY,
          `project_id` text NOT NULL,
          `workspace_id` text,
          `parent_id` text,
          `slug` text NOT NULL,
          `directory` text NOT NULL,
          `path` text,
          `title` text NOT NULL,
          `version` text NOT NULL,
          `share_url` text,
          `summary_additions` integer,
          `summary_deletions` integer,
          `summary_files` integer,
          `summary_diffs` text,
          `metadata` text,
          `cost` real DEFAULT 0 NOT NULL,
          `tokens_input` integer DEFAULT 0 NOT NULL,
          `tokens_output` integer DEFAULT 0 NOT NULL,
          `tokens_reasoning` integer DEFAULT 0 NOT NULL,
          `tokens_cache_read` integer DEFAULT 0 NOT NULL,
          `tokens_cache_write` integer DEFAULT 0 NOT NULL,
          `revert` text,
          `permission` text,
          `agent` text,
          `model` text,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `time_compacting` integer,
          `time_archived` integer,
          CONSTRAINT `fk_session_project_id_project_id_fk` FOREIGN KEY (`project_id`) REFERENCES `project`(`id`) ON DELETE CASCADE
        );
INSERT INTO "session" VALUES('ses_d4bbb6ea2ffeA0O67lbyH402Ki','global',NULL,NULL,'hidden-eagle','/scratch/work','/scratch/work','Mock title','1.19.5',NULL,0,0,0,NULL,NULL,2.35500000000000014876e-01,67000,1800,120,19000,0,NULL,NULL,'build','{"id":"large","providerID":"mock"}',1798320722270,1798320732279,NULL,NULL);
INSERT INTO "session" VALUES('ses_d4bbb5445ffeobIKhSaOmOWFEk','global',NULL,'ses_d4bbb6ea2ffeA0O67lbyH402Ki','neon-circuit','/scratch/work','/scratch/work','Say hello (@general subagent)','1.19.5',NULL,0,0,0,NULL,NULL,0.0159,5000,60,0,0,0,NULL,'[{"permission":"task","pattern":"*","action":"deny"}]','general','{"id":"large","providerID":"mock","variant":"default"}',1798320729018,1798320729277,NULL,NULL);
CREATE INDEX `message_session_time_created_id_idx` ON `message` (`session_id`,`time_created`,`id`);
CREATE INDEX `part_message_id_id_idx` ON `part` (`message_id`,`id`);
CREATE INDEX `part_session_idx` ON `part` (`session_id`);
CREATE INDEX `session_project_idx` ON `session` (`project_id`);
CREATE INDEX `session_workspace_idx` ON `session` (`workspace_id`);
CREATE INDEX `session_parent_idx` ON `session` (`parent_id`);
COMMIT;
