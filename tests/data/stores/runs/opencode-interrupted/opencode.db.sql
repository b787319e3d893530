BEGIN TRANSACTION;
CREATE TABLE `message` (
          `id` text PRIMARY KEY,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_message_session_id_session_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
        );
INSERT INTO "message" VALUES('msg_2b44508f6001ZSeJiK3rl054Cg','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320752886,1798320752901,'{"role":"user","time":{"created":1798320752886},"agent":"build","model":{"providerID":"mock","modelID":"large"}}');
INSERT INTO "message" VALUES('msg_2b4450953001NYhH5bAEIyPyMI','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320752980,1798320753638,'{"parentID":"msg_2b44508f6001ZSeJiK3rl054Cg","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0.0315,"tokens":{"total":10100,"input":10000,"output":100,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"large","providerID":"mock","time":{"created":1798320752980,"completed":1798320753633},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2b44517bf001BE9lvivvhJ1isr','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320756671,1798320756696,'{"role":"user","time":{"created":1798320756671},"agent":"build","model":{"providerID":"mock","modelID":"large"}}');
INSERT INTO "message" VALUES('msg_2b4451851001XzZzQ2HJ4EDtRU','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320756818,1798320762296,'{"parentID":"msg_2b44517bf001BE9lvivvhJ1isr","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0.039,"tokens":{"total":12200,"input":12000,"output":200,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"large","providerID":"mock","time":{"created":1798320756818,"completed":1798320762294},"finish":"tool-calls"}');
INSERT INTO "message" VALUES('msg_2b4452dcc001FWeS1f7o3J37x7','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320762316,1798320762662,'{"parentID":"msg_2b44517bf001BE9lvivvhJ1isr","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0.0435,"tokens":{"total":13300,"input":13000,"output":300,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"large","providerID":"mock","time":{"created":1798320762316,"completed":1798320762656},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2b4453473001d5yByf1LmPp989','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320764019,1798320764030,'{"role":"user","time":{"created":1798320764019},"agent":"build","model":{"providerID":"mock","modelID":"small"}}');
INSERT INTO "message" VALUES('msg_2b445349e001IWEEZoEVxmZXl7','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320764062,1798320764204,'{"parentID":"msg_2b4453473001d5yByf1LmPp989","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0.051,"tokens":{"total":15400,"input":15000,"output":400,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"small","providerID":"mock","time":{"created":1798320764062,"completed":1798320764203},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2b4453a550011mm1pQnpWRqS31','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320765526,1798320765547,'{"role":"user","time":{"created":1798320765526},"agent":"build","model":{"providerID":"mock","modelID":"small"}}');
INSERT INTO "message" VALUES('msg_2b4453a930016RWCdRdqs4Ugpd','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320765587,1798320767537,'{"parentID":"msg_2b4453a550011mm1pQnpWRqS31","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"modelID":"small","providerID":"mock","time":{"created":1798320765587,"completed":1798320767532},"error":{"name":"MessageAbortedError","data":{"message":"Aborted"}}}');
INSERT INTO "message" VALUES('msg_2b4454748001gBLR2883krQC8l','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320768840,1798320768855,'{"role":"user","time":{"created":1798320768840},"agent":"build","model":{"providerID":"mock","modelID":"small"}}');
INSERT INTO "message" VALUES('msg_2b4454769001JCXGL3LcSJtLQx','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320768873,1798320768951,'{"parentID":"msg_2b4454748001gBLR2883krQC8l","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"modelID":"small","providerID":"mock","time":{"created":1798320768873,"completed":1798320768948},"error":{"name":"APIError","data":{"message":"text","statusCode":400,"isRetryable":false,"responseHeaders":{"content-length":"101","content-type":"application/json","date":"text","server":"text"},"responseBody":"text","metadata":{"url":"http://127.0.0.1:8099/v1/chat/completions"}}}}');
INSERT INTO "message" VALUES('msg_2b4454c9f001uLiN6tKx5W2NhF','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320770207,1798320770214,'{"role":"user","time":{"created":1798320770207},"agent":"build","model":{"providerID":"mock","modelID":"small"}}');
INSERT INTO "message" VALUES('msg_2b4454cce001oYe0N6eBIewetv','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320770254,1798320772239,'{"parentID":"msg_2b4454c9f001uLiN6tKx5W2NhF","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"modelID":"small","providerID":"mock","time":{"created":1798320770254,"completed":1798320772229},"error":{"name":"MessageAbortedError","data":{"message":"Aborted"}}}');
CREATE TABLE "migration" (id TEXT PRIMARY KEY, time_completed INTEGER NOT NULL);
INSERT INTO "migration" VALUES('20260127222353_familiar_lady_ursula',1798320741799);
INSERT INTO "migration" VALUES('20260211171708_add_project_commands',1798320741803);
INSERT INTO "migration" VALUES('20260213144116_wakeful_the_professor',1798320741803);
INSERT INTO "migration" VALUES('20260225215848_workspace',1798320741803);
INSERT INTO "migration" VALUES('20260227213759_add_session_workspace_id',1798320741804);
INSERT INTO "migration" VALUES('20260228203230_blue_harpoon',1798320741804);
INSERT INTO "migration" VALUES('20260303231226_add_workspace_fields',1798320741808);
INSERT INTO "migration" VALUES('20260309230000_move_org_to_state',1798320741810);
INSERT INTO "migration" VALUES('20260312043431_session_message_cursor',1798320741810);
INSERT INTO "migration" VALUES('20260323234822_events',1798320741810);
INSERT INTO "migration" VALUES('20260410174513_workspace-name',1798320741811);
INSERT INTO "migration" VALUES('20260413175956_chief_energizer',1798320741811);
INSERT INTO "migration" VALUES('20260423070820_add_icon_url_override',1798320741811);
INSERT INTO "migration" VALUES('20260427172553_slow_nightmare',1798320741811);
INSERT INTO "migration" VALUES('20260428004200_add_session_path',1798320741811);
INSERT INTO "migration" VALUES('20260501142318_next_venus',1798320741811);
INSERT INTO "migration" VALUES('20260504145000_add_sync_owner',1798320741814);
INSERT INTO "migration" VALUES('20260507164347_add_workspace_time',1798320741819);
INSERT INTO "migration" VALUES('20260510033149_session_usage',1798320741819);
INSERT INTO "migration" VALUES('20260511000411_data_migration_state',1798320741820);
INSERT INTO "migration" VALUES('20260511173437_session-metadata',1798320741821);
INSERT INTO "migration" VALUES('20260601010001_normalize_storage_paths',1798320741823);
INSERT INTO "migration" VALUES('20260601202201_amazing_prowler',1798320741823);
INSERT INTO "migration" VALUES('20260602002951_lowly_union_jack',1798320741823);
INSERT INTO "migration" VALUES('20260602182828_add_project_directories',1798320741823);
INSERT INTO "migration" VALUES('20260603001617_session_message_projection_indexes',1798320741825);
INSERT INTO "migration" VALUES('20260603040000_session_message_projection_order',1798320741826);
INSERT INTO "migration" VALUES('20260603141458_session_input_inbox',1798320741826);
INSERT INTO "migration" VALUES('20260603160727_jittery_ezekiel_stane',1798320741826);
INSERT INTO "migration" VALUES('20260604172448_event_sourced_session_input',1798320741826);
INSERT INTO "migration" VALUES('20260605003541_add_session_context_snapshot',1798320741826);
INSERT INTO "migration" VALUES('20260605042240_add_context_epoch_agent',1798320741826);
INSERT INTO "migration" VALUES('20260611035744_credential',1798320741826);
INSERT INTO "migration" VALUES('20260611192811_lush_chimera',1798320741827);
INSERT INTO "migration" VALUES('20260612174303_project_dir_strategy',1798320741827);
INSERT INTO "migration" VALUES('20260622142730_simplify_session_context_epoch',1798320741827);
INSERT INTO "migration" VALUES('20260622170816_reset_v2_session_state',1798320741827);
INSERT INTO "migration" VALUES('20260622202450_simplify_session_input',1798320741827);
CREATE TABLE `part` (
          `id` text PRIMARY KEY,
          `message_id` text NOT NULL,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_part_message_id_message_id_fk` FOREIGN KEY (`message_id`) REFERENCES `message`(`id`) ON DELETE CASCADE
        );
INSERT INTO "part" VALUES('prt_2b44508ff0016Akpx5NpmePJ18','msg_2b44508f6001ZSeJiK3rl054Cg','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320752906,1798320752912,'{"type":"text","text":"turn 1"}');
INSERT INTO "part" VALUES('prt_2b4450bac001PqGr9TuX54bh6j','msg_2b4450953001NYhH5bAEIyPyMI','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320753580,1798320753583,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b4450bb5001tjx0iPEwQRTIz5','msg_2b4450953001NYhH5bAEIyPyMI','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320753592,1798320753608,'{"type":"text","text":"Mock reply 2.","time":{"start":1798320753589,"end":1798320753603}}');
INSERT INTO "part" VALUES('prt_2b4450bd10010nBo46FOEU4RRJ','msg_2b4450953001NYhH5bAEIyPyMI','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320753617,1798320753623,'{"reason":"stop","type":"step-finish","tokens":{"total":10100,"input":10000,"output":100,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.0315}');
INSERT INTO "part" VALUES('prt_2b44517c9001CvmTB0ll2dvVFW','msg_2b44517bf001BE9lvivvhJ1isr','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320756710,1798320756717,'{"type":"text","text":"turn 2 (switch mid-turn)"}');
INSERT INTO "part" VALUES('prt_2b4452c98001hNmUfnRp4n73aE','msg_2b4451851001XzZzQ2HJ4EDtRU','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320762008,1798320762022,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b4452cb5001Y7WOcDPxkJXA4y','msg_2b4451851001XzZzQ2HJ4EDtRU','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320762041,1798320762225,'{"type":"tool","tool":"read","callID":"call_3","state":{"status":"completed","input":{"filePath":"/scratch/work/note.txt"},"output":"<path>text","metadata":{"preview":"hello","truncated":false,"loaded":[],"display":{"type":"file","path":"/scratch/work/note.txt","text":"hello","lineStart":1,"lineEnd":1,"totalLines":1,"truncated":false}},"title":"/scratch/work/note.txt","time":{"start":1798320762105,"end":1798320762215}}}');
INSERT INTO "part" VALUES('prt_2b4452d91001ViND3k15nrgbNE','msg_2b4451851001XzZzQ2HJ4EDtRU','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320762257,1798320762270,'{"reason":"tool-calls","type":"step-finish","tokens":{"total":12200,"input":12000,"output":200,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.039}');
INSERT INTO "part" VALUES('prt_2b4452e96001f8rH0W5ByAO1y2','msg_2b4452dcc001FWeS1f7o3J37x7','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320762518,1798320762525,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b4452ea2001gkEh61TT3tAjp9','msg_2b4452dcc001FWeS1f7o3J37x7','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320762530,1798320762599,'{"type":"text","text":"Mock reply 4.","time":{"start":1798320762530,"end":1798320762592}}');
INSERT INTO "part" VALUES('prt_2b4452ef4001vmfg9354px2CM6','msg_2b4452dcc001FWeS1f7o3J37x7','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320762620,1798320762633,'{"reason":"stop","type":"step-finish","tokens":{"total":13300,"input":13000,"output":300,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.0435}');
INSERT INTO "part" VALUES('prt_2b445347d001w60WSi0coH6kK3','msg_2b4453473001d5yByf1LmPp989','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320764032,1798320764033,'{"type":"text","text":"turn 3"}');
INSERT INTO "part" VALUES('prt_2b44534e6001fpNFSW3EkCOMnE','msg_2b445349e001IWEEZoEVxmZXl7','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320764138,1798320764140,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b44534ee001lTFhhhUs7oMJOH','msg_2b445349e001IWEEZoEVxmZXl7','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320764142,1798320764161,'{"type":"text","text":"Mock reply 5.","time":{"start":1798320764142,"end":1798320764158}}');
INSERT INTO "part" VALUES('prt_2b445350c0011wYkE8PEIA4tpF','msg_2b445349e001IWEEZoEVxmZXl7','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320764173,1798320764178,'{"reason":"stop","type":"step-finish","tokens":{"total":15400,"input":15000,"output":400,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.051}');
INSERT INTO "part" VALUES('prt_2b4453a63001fnsSAoneNroCoA','msg_2b4453a550011mm1pQnpWRqS31','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320765549,1798320765559,'{"type":"text","text":"turn 4 (cancelled)"}');
INSERT INTO "part" VALUES('prt_2b445474b001ckChlsjKEeKW54','msg_2b4454748001gBLR2883krQC8l','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320768856,1798320768860,'{"type":"text","text":"turn 5 (HTTP 400)"}');
INSERT INTO "part" VALUES('prt_2b4454ca1001XPA2Yoc1jljeTJ','msg_2b4454c9f001uLiN6tKx5W2NhF','ses_d4bbafa31ffeqxmx76eHDSpOhI',1798320770216,1798320770220,'{"type":"text","text":"turn 6 (close mid-turn)"}');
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
INSERT INTO "session" VALUES('ses_d4bbafa31ffeqxmx76eHDSpOhI','global',NULL,NULL,'gentle-tiger','/scratch/work','/scratch/work','Mock title','1.19.5',NULL,0,0,0,NULL,NULL,0.165,50000,1000,0,0,0,NULL,NULL,'build','{"id":"small","providerID":"mock","variant":"default"}',1798320752078,1798320770295,NULL,NULL);
CREATE INDEX `message_session_time_created_id_idx` ON `message` (`session_id`,`time_created`,`id`);
CREATE INDEX `part_message_id_id_idx` ON `part` (`message_id`,`id`);
CREATE INDEX `part_session_idx` ON `part` (`session_id`);
CREATE INDEX `session_project_idx` ON `session` (`project_id`);
CREATE INDEX `session_workspace_idx` ON `session` (`workspace_id`);
CREATE INDEX `session_parent_idx` ON `session` (`parent_id`);
COMMIT;
