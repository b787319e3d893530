BEGIN TRANSACTION;
CREATE TABLE `message` (
          `id` text PRIMARY KEY,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_message_session_id_session_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
        );
INSERT INTO "message" VALUES('msg_2b443af1a001e6DnEYh3CGGexO','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320664346,1798320664364,'{"role":"user","time":{"created":1798320664346},"agent":"build","model":{"providerID":"mock","modelID":"large"}}');
INSERT INTO "message" VALUES('msg_2b443af96001ZRV9X1F3meaCoA','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320664470,1798320666152,'{"parentID":"msg_2b443af1a001e6DnEYh3CGGexO","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0.0315,"tokens":{"total":10100,"input":10000,"output":100,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"large","providerID":"mock","time":{"created":1798320664470,"completed":1798320666149},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2b443be19001hYFpo756LDz6e6','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320668185,1798320668195,'{"role":"user","time":{"created":1798320668185},"agent":"build","model":{"providerID":"mock","modelID":"large"}}');
INSERT INTO "message" VALUES('msg_2b443be38001pQkziejc6Yxme2','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320668216,1798320668425,'{"parentID":"msg_2b443be19001hYFpo756LDz6e6","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0.0174,"tokens":{"total":12200,"input":4000,"output":150,"reasoning":50,"cache":{"write":0,"read":8000}},"modelID":"large","providerID":"mock","time":{"created":1798320668216,"completed":1798320668423},"finish":"tool-calls"}');
INSERT INTO "message" VALUES('msg_2b443bf14001i2AcipyJjmPoKc','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320668436,1798320668598,'{"parentID":"msg_2b443be19001hYFpo756LDz6e6","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0.0138,"tokens":{"total":13300,"input":2000,"output":230,"reasoning":70,"cache":{"write":0,"read":11000}},"modelID":"large","providerID":"mock","time":{"created":1798320668436,"completed":1798320668592},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2b443c7fd001aM95fsFporIhXJ','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320670717,1798320670775,'{"role":"user","time":{"created":1798320670717},"agent":"build","model":{"providerID":"mock","modelID":"small"}}');
INSERT INTO "message" VALUES('msg_2b443c868001xzg7v1311LVXjY','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320670824,1798320671093,'{"parentID":"msg_2b443c7fd001aM95fsFporIhXJ","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0.051,"tokens":{"total":15400,"input":15000,"output":400,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"small","providerID":"mock","time":{"created":1798320670824,"completed":1798320671091},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2b443cf42001tsfGD7I0J2Zi6D','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320664346,1798320672587,'{"role":"user","time":{"created":1798320664346},"agent":"build","model":{"providerID":"mock","modelID":"large"}}');
INSERT INTO "message" VALUES('msg_2b443cf57001NOCEx0F6qu2lZ8','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320664470,1798320672601,'{"parentID":"msg_2b443cf42001tsfGD7I0J2Zi6D","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0.0315,"tokens":{"total":10100,"input":10000,"output":100,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"large","providerID":"mock","time":{"created":1798320664470,"completed":1798320666149},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2b443cf74001twsbTU2eR7n5lO','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320668185,1798320672629,'{"role":"user","time":{"created":1798320668185},"agent":"build","model":{"providerID":"mock","modelID":"large"}}');
INSERT INTO "message" VALUES('msg_2b443cf81001CyQRw8yUSV7b7z','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320668216,1798320672647,'{"parentID":"msg_2b443cf74001twsbTU2eR7n5lO","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0.0174,"tokens":{"total":12200,"input":4000,"output":150,"reasoning":50,"cache":{"write":0,"read":8000}},"modelID":"large","providerID":"mock","time":{"created":1798320668216,"completed":1798320668423},"finish":"tool-calls"}');
INSERT INTO "message" VALUES('msg_2b443cf9f001c0XeNVM4mD8dkR','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320668436,1798320672682,'{"parentID":"msg_2b443cf74001twsbTU2eR7n5lO","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0.0138,"tokens":{"total":13300,"input":2000,"output":230,"reasoning":70,"cache":{"write":0,"read":11000}},"modelID":"large","providerID":"mock","time":{"created":1798320668436,"completed":1798320668592},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2b443cfc2001MjW6zMKdmyrhRF','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320670717,1798320672707,'{"role":"user","time":{"created":1798320670717},"agent":"build","model":{"providerID":"mock","modelID":"small"}}');
INSERT INTO "message" VALUES('msg_2b443cfcb001SfVs7AkskAC1GU','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320670824,1798320672721,'{"parentID":"msg_2b443cfc2001MjW6zMKdmyrhRF","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0.051,"tokens":{"total":15400,"input":15000,"output":400,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"small","providerID":"mock","time":{"created":1798320670824,"completed":1798320671091},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2b443d2e80012S54BZW8WP9ozI','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320673512,1798320673533,'{"role":"user","time":{"created":1798320673512},"agent":"build","model":{"providerID":"mock","modelID":"small"}}');
INSERT INTO "message" VALUES('msg_2b443d31c001J1vL4PsmEv6bT4','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320673564,1798320673647,'{"parentID":"msg_2b443d2e80012S54BZW8WP9ozI","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/scratch/work","root":"/"},"cost":0.018,"tokens":{"total":17500,"input":2000,"output":500,"reasoning":0,"cache":{"write":0,"read":15000}},"modelID":"small","providerID":"mock","time":{"created":1798320673564,"completed":1798320673644},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2b4440c4c001ZObxKopsqOkOQv','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320688204,1798320688263,'{"role":"user","time":{"created":1798320688204},"agent":"build","model":{"providerID":"mock","modelID":"small","variant":"default"}}');
INSERT INTO "message" VALUES('msg_2b4440ced001EwFK1WQMiURG1r','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320688365,1798320690177,'{"parentID":"msg_2b4440c4c001ZObxKopsqOkOQv","role":"assistant","mode":"build","agent":"build","variant":"default","path":{"cwd":"/scratch/work","root":"/"},"cost":0.0255,"tokens":{"total":19600,"input":4000,"output":600,"reasoning":0,"cache":{"write":0,"read":15000}},"modelID":"small","providerID":"mock","time":{"created":1798320688365,"completed":1798320690175},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2b44421fa001ilCINeTMBOTITE','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320693754,1798320693760,'{"role":"user","time":{"created":1798320693754},"agent":"build","model":{"providerID":"mock","modelID":"small","variant":"default"}}');
INSERT INTO "message" VALUES('msg_2b444221c001Um2mysSkjFW4q5','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320693788,1798320693893,'{"parentID":"msg_2b44421fa001ilCINeTMBOTITE","role":"assistant","mode":"build","agent":"build","variant":"default","path":{"cwd":"/scratch/work","root":"/"},"cost":0.01845,"tokens":{"total":20650,"input":1000,"output":650,"reasoning":0,"cache":{"write":0,"read":19000}},"modelID":"small","providerID":"mock","time":{"created":1798320693788,"completed":1798320693891},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2b44452f70015ttALxcWpofQau','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320706295,1798320706346,'{"role":"user","time":{"created":1798320706295},"agent":"build","model":{"providerID":"mock","modelID":"small","variant":"default"}}');
INSERT INTO "message" VALUES('msg_2b4445369001qcEh9JYdi8F6jq','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320706409,1798320707864,'{"parentID":"msg_2b44452f70015ttALxcWpofQau","role":"assistant","mode":"build","agent":"build","variant":"default","path":{"cwd":"/scratch/work","root":"/"},"cost":0.0222,"tokens":{"total":21700,"input":2000,"output":700,"reasoning":0,"cache":{"write":0,"read":19000}},"modelID":"small","providerID":"mock","time":{"created":1798320706409,"completed":1798320707862},"finish":"stop"}');
CREATE TABLE "migration" (id TEXT PRIMARY KEY, time_completed INTEGER NOT NULL);
INSERT INTO "migration" VALUES('20260127222353_familiar_lady_ursula',1798320655225);
INSERT INTO "migration" VALUES('20260211171708_add_project_commands',1798320655230);
INSERT INTO "migration" VALUES('20260213144116_wakeful_the_professor',1798320655231);
INSERT INTO "migration" VALUES('20260225215848_workspace',1798320655232);
INSERT INTO "migration" VALUES('20260227213759_add_session_workspace_id',1798320655232);
INSERT INTO "migration" VALUES('20260228203230_blue_harpoon',1798320655232);
INSERT INTO "migration" VALUES('20260303231226_add_workspace_fields',1798320655232);
INSERT INTO "migration" VALUES('20260309230000_move_org_to_state',1798320655233);
INSERT INTO "migration" VALUES('20260312043431_session_message_cursor',1798320655233);
INSERT INTO "migration" VALUES('20260323234822_events',1798320655233);
INSERT INTO "migration" VALUES('20260410174513_workspace-name',1798320655238);
INSERT INTO "migration" VALUES('20260413175956_chief_energizer',1798320655238);
INSERT INTO "migration" VALUES('20260423070820_add_icon_url_override',1798320655238);
INSERT INTO "migration" VALUES('20260427172553_slow_nightmare',1798320655239);
INSERT INTO "migration" VALUES('20260428004200_add_session_path',1798320655239);
INSERT INTO "migration" VALUES('20260501142318_next_venus',1798320655239);
INSERT INTO "migration" VALUES('20260504145000_add_sync_owner',1798320655239);
INSERT INTO "migration" VALUES('20260507164347_add_workspace_time',1798320655242);
INSERT INTO "migration" VALUES('20260510033149_session_usage',1798320655243);
INSERT INTO "migration" VALUES('20260511000411_data_migration_state',1798320655247);
INSERT INTO "migration" VALUES('20260511173437_session-metadata',1798320655247);
INSERT INTO "migration" VALUES('20260601010001_normalize_storage_paths',1798320655248);
INSERT INTO "migration" VALUES('20260601202201_amazing_prowler',1798320655248);
INSERT INTO "migration" VALUES('20260602002951_lowly_union_jack',1798320655248);
INSERT INTO "migration" VALUES('20260602182828_add_project_directories',1798320655248);
INSERT INTO "migration" VALUES('20260603001617_session_message_projection_indexes',1798320655249);
INSERT INTO "migration" VALUES('20260603040000_session_message_projection_order',1798320655249);
INSERT INTO "migration" VALUES('20260603141458_session_input_inbox',1798320655249);
INSERT INTO "migration" VALUES('20260603160727_jittery_ezekiel_stane',1798320655249);
INSERT INTO "migration" VALUES('20260604172448_event_sourced_session_input',1798320655254);
INSERT INTO "migration" VALUES('20260605003541_add_session_context_snapshot',1798320655254);
INSERT INTO "migration" VALUES('20260605042240_add_context_epoch_agent',1798320655254);
INSERT INTO "migration" VALUES('20260611035744_credential',1798320655255);
INSERT INTO "migration" VALUES('20260611192811_lush_chimera',1798320655255);
INSERT INTO "migration" VALUES('20260612174303_project_dir_strategy',1798320655255);
INSERT INTO "migration" VALUES('20260622142730_simplify_session_context_epoch',1798320655256);
INSERT INTO "migration" VALUES('20260622170816_reset_v2_session_state',1798320655256);
INSERT INTO "migration" VALUES('20260622202450_simplify_session_input',1798320655256);
CREATE TABLE `part` (
          `id` text PRIMARY KEY,
          `message_id` text NOT NULL,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_part_message_id_message_id_fk` FOREIGN KEY (`message_id`) REFERENCES `message`(`id`) ON DELETE CASCADE
        );
INSERT INTO "part" VALUES('prt_2b443af230011sgwqReyqSsGEV','msg_2b443af1a001e6DnEYh3CGGexO','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320664372,1798320664393,'{"type":"text","text":"turn 1"}');
INSERT INTO "part" VALUES('prt_2b443b5a3001ObJHyMZEWIMx2n','msg_2b443af96001ZRV9X1F3meaCoA','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320666019,1798320666028,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b443b5b3001wL49ZjowMYlYRp','msg_2b443af96001ZRV9X1F3meaCoA','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320666039,1798320666063,'{"type":"text","text":"Mock reply 2.","time":{"start":1798320666036,"end":1798320666057}}');
INSERT INTO "part" VALUES('prt_2b443b5e5001RIe23yyU1q4Lmr','msg_2b443af96001ZRV9X1F3meaCoA','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320666085,1798320666100,'{"reason":"stop","type":"step-finish","tokens":{"total":10100,"input":10000,"output":100,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.0315}');
INSERT INTO "part" VALUES('prt_2b443be1e001jvt9Mbo5LPQ9pN','msg_2b443be19001hYFpo756LDz6e6','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320668197,1798320668199,'{"type":"text","text":"turn 2 (tool call)"}');
INSERT INTO "part" VALUES('prt_2b443be830013flecUEbDCnhvv','msg_2b443be38001pQkziejc6Yxme2','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320668291,1798320668292,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b443be870011hz97p1uULWuKc','msg_2b443be38001pQkziejc6Yxme2','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320668296,1798320668396,'{"type":"tool","tool":"read","callID":"call_3","state":{"status":"completed","input":{"filePath":"/scratch/work/note.txt"},"output":"<path>text","metadata":{"preview":"hello","truncated":false,"loaded":[],"display":{"type":"file","path":"/scratch/work/note.txt","text":"hello","lineStart":1,"lineEnd":1,"totalLines":1,"truncated":false}},"title":"/scratch/work/note.txt","time":{"start":1798320668313,"end":1798320668394}}}');
INSERT INTO "part" VALUES('prt_2b443bef3001dT27JwkEiQGgrV','msg_2b443be38001pQkziejc6Yxme2','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320668404,1798320668406,'{"reason":"tool-calls","type":"step-finish","tokens":{"total":12200,"input":4000,"output":150,"reasoning":50,"cache":{"write":0,"read":8000}},"cost":0.0174}');
INSERT INTO "part" VALUES('prt_2b443bf79001Plvxe3KTAeOqKv','msg_2b443bf14001i2AcipyJjmPoKc','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320668537,1798320668544,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b443bf83001Admtm766uonjcr','msg_2b443bf14001i2AcipyJjmPoKc','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320668547,1798320668564,'{"type":"text","text":"Mock reply 4.","time":{"start":1798320668547,"end":1798320668561}}');
INSERT INTO "part" VALUES('prt_2b443bf99001BE9LaEvFKdViS8','msg_2b443bf14001i2AcipyJjmPoKc','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320668571,1798320668575,'{"reason":"stop","type":"step-finish","tokens":{"total":13300,"input":2000,"output":230,"reasoning":70,"cache":{"write":0,"read":11000}},"cost":0.0138}');
INSERT INTO "part" VALUES('prt_2b443c828001bfM2iyRq1Cggs5','msg_2b443c7fd001aM95fsFporIhXJ','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320670778,1798320670779,'{"type":"text","text":"turn 3 (after switch)"}');
INSERT INTO "part" VALUES('prt_2b443c904001Wok6DQKb8HH6e3','msg_2b443c868001xzg7v1311LVXjY','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320670983,1798320670984,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b443c914001THfZo5T79uxdNA','msg_2b443c868001xzg7v1311LVXjY','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320670996,1798320671044,'{"type":"text","text":"Mock reply 5.","time":{"start":1798320670996,"end":1798320671037}}');
INSERT INTO "part" VALUES('prt_2b443c94c001xFvFMRLsJ9SBU4','msg_2b443c868001xzg7v1311LVXjY','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320671055,1798320671057,'{"reason":"stop","type":"step-finish","tokens":{"total":15400,"input":15000,"output":400,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.051}');
INSERT INTO "part" VALUES('prt_2b443cf4d0014tGeDDjthqQmLL','msg_2b443cf42001tsfGD7I0J2Zi6D','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320672593,1798320672595,'{"type":"text","text":"turn 1"}');
INSERT INTO "part" VALUES('prt_2b443cf5e001vu6HXPLAHaeNAr','msg_2b443cf57001NOCEx0F6qu2lZ8','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320672607,1798320672608,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b443cf61001Em2W5OSMmi2T8u','msg_2b443cf57001NOCEx0F6qu2lZ8','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320672609,1798320672614,'{"type":"text","text":"Mock reply 2.","time":{"start":1798320666036,"end":1798320666057}}');
INSERT INTO "part" VALUES('prt_2b443cf6b001sBKkHCoehr5KfI','msg_2b443cf57001NOCEx0F6qu2lZ8','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320672619,1798320672621,'{"reason":"stop","type":"step-finish","tokens":{"total":10100,"input":10000,"output":100,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.0315}');
INSERT INTO "part" VALUES('prt_2b443cf7f001dOtAqyaEvMlSHt','msg_2b443cf74001twsbTU2eR7n5lO','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320672639,1798320672640,'{"type":"text","text":"turn 2 (tool call)"}');
INSERT INTO "part" VALUES('prt_2b443cf8d001HWwW0iHqUMFzLq','msg_2b443cf81001CyQRw8yUSV7b7z','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320672654,1798320672655,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b443cf92001CBcXXvEmWV9Qmx','msg_2b443cf81001CyQRw8yUSV7b7z','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320672658,1798320672660,'{"type":"tool","tool":"read","callID":"call_3","state":{"status":"completed","input":{"filePath":"/scratch/work/note.txt"},"output":"<path>text","metadata":{"preview":"hello","truncated":false,"loaded":[],"display":{"type":"file","path":"/scratch/work/note.txt","text":"hello","lineStart":1,"lineEnd":1,"totalLines":1,"truncated":false}},"title":"/scratch/work/note.txt","time":{"start":1798320668313,"end":1798320668394}}}');
INSERT INTO "part" VALUES('prt_2b443cf94001coJq30DqwYLbrc','msg_2b443cf81001CyQRw8yUSV7b7z','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320672661,1798320672669,'{"reason":"tool-calls","type":"step-finish","tokens":{"total":12200,"input":4000,"output":150,"reasoning":50,"cache":{"write":0,"read":8000}},"cost":0.0174}');
INSERT INTO "part" VALUES('prt_2b443cfac001JgAZheQoq0wV1S','msg_2b443cf9f001c0XeNVM4mD8dkR','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320672684,1798320672693,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b443cfb6001j8HtJQjpG1WPX7','msg_2b443cf9f001c0XeNVM4mD8dkR','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320672694,1798320672695,'{"type":"text","text":"Mock reply 4.","time":{"start":1798320668547,"end":1798320668561}}');
INSERT INTO "part" VALUES('prt_2b443cfb8001b7MnSNYg2xJCPr','msg_2b443cf9f001c0XeNVM4mD8dkR','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320672696,1798320672705,'{"reason":"stop","type":"step-finish","tokens":{"total":13300,"input":2000,"output":230,"reasoning":70,"cache":{"write":0,"read":11000}},"cost":0.0138}');
INSERT INTO "part" VALUES('prt_2b443cfc9001y8DzuAvhNEqGAx','msg_2b443cfc2001MjW6zMKdmyrhRF','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320672713,1798320672714,'{"type":"text","text":"turn 3 (after switch)"}');
INSERT INTO "part" VALUES('prt_2b443cfd4001w4dFYLRLJNNWnK','msg_2b443cfcb001SfVs7AkskAC1GU','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320672724,1798320672725,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b443cfd6001UH2nGZHAIQvDUB','msg_2b443cfcb001SfVs7AkskAC1GU','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320672730,1798320672732,'{"type":"text","text":"Mock reply 5.","time":{"start":1798320670996,"end":1798320671037}}');
INSERT INTO "part" VALUES('prt_2b443cfdd001QKRPa1k5Ia8o42','msg_2b443cfcb001SfVs7AkskAC1GU','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320672733,1798320672740,'{"reason":"stop","type":"step-finish","tokens":{"total":15400,"input":15000,"output":400,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.051}');
INSERT INTO "part" VALUES('prt_2b443d2fa001qk49zUAXBY0MeU','msg_2b443d2e80012S54BZW8WP9ozI','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320673541,1798320673547,'{"type":"text","text":"turn on fork"}');
INSERT INTO "part" VALUES('prt_2b443d350001rxYl8XOeBHdaK4','msg_2b443d31c001J1vL4PsmEv6bT4','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320673617,1798320673619,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b443d355001oKbGUBYMlDI7u5','msg_2b443d31c001J1vL4PsmEv6bT4','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320673622,1798320673631,'{"type":"text","text":"Mock reply 6.","time":{"start":1798320673621,"end":1798320673629}}');
INSERT INTO "part" VALUES('prt_2b443d3630010ywzwj4kHJvA8i','msg_2b443d31c001J1vL4PsmEv6bT4','ses_d4bbc30d4ffeSkCheIqznX7Irb',1798320673636,1798320673637,'{"reason":"stop","type":"step-finish","tokens":{"total":17500,"input":2000,"output":500,"reasoning":0,"cache":{"write":0,"read":15000}},"cost":0.018}');
INSERT INTO "part" VALUES('prt_2b4440c7e0018Js4i9ZoPmDSOW','msg_2b4440c4c001ZObxKopsqOkOQv','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320688267,1798320688273,'{"type":"text","text":"turn 4 (after load)"}');
INSERT INTO "part" VALUES('prt_2b4441377001x3ymZX9F26yy3D','msg_2b4440ced001EwFK1WQMiURG1r','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320690039,1798320690049,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b444138a001p7VK3kN3P42ZBc','msg_2b4440ced001EwFK1WQMiURG1r','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320690059,1798320690095,'{"type":"text","text":"Mock reply 1.","time":{"start":1798320690058,"end":1798320690088}}');
INSERT INTO "part" VALUES('prt_2b44413e8001sksEB1Tdd3pCWO','msg_2b4440ced001EwFK1WQMiURG1r','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320690152,1798320690158,'{"reason":"stop","type":"step-finish","tokens":{"total":19600,"input":4000,"output":600,"reasoning":0,"cache":{"write":0,"read":15000}},"cost":0.0255}');
INSERT INTO "part" VALUES('prt_2b44421fe001JfqmqO6sotZVtB','msg_2b44421fa001ilCINeTMBOTITE','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320693761,1798320693764,'{"type":"text","text":"turn 5 (after close and load)"}');
INSERT INTO "part" VALUES('prt_2b444224e001DjphaHzDmVKtiS','msg_2b444221c001Um2mysSkjFW4q5','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320693838,1798320693842,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b44422540015bDL4xERzQW0nq','msg_2b444221c001Um2mysSkjFW4q5','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320693844,1798320693875,'{"type":"text","text":"Mock reply 2.","time":{"start":1798320693844,"end":1798320693873}}');
INSERT INTO "part" VALUES('prt_2b4442275001bDslN7pWYNArWG','msg_2b444221c001Um2mysSkjFW4q5','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320693877,1798320693879,'{"reason":"stop","type":"step-finish","tokens":{"total":20650,"input":1000,"output":650,"reasoning":0,"cache":{"write":0,"read":19000}},"cost":0.01845}');
INSERT INTO "part" VALUES('prt_2b4445319001Q0cqB3NqInBQSp','msg_2b44452f70015ttALxcWpofQau','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320706352,1798320706360,'{"type":"text","text":"turn 6 (after resume)"}');
INSERT INTO "part" VALUES('prt_2b44458b0001hm25LuABubku6L','msg_2b4445369001qcEh9JYdi8F6jq','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320707760,1798320707767,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2b44458bd001mqC8Wv2h0SDOKE','msg_2b4445369001qcEh9JYdi8F6jq','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320707774,1798320707800,'{"type":"text","text":"Mock reply 1.","time":{"start":1798320707774,"end":1798320707789}}');
INSERT INTO "part" VALUES('prt_2b44458f1001NHJPbJtXoR5GXk','msg_2b4445369001qcEh9JYdi8F6jq','ses_d4bbc53f8ffe4C5YDFrIH9EQY5',1798320707829,1798320707831,'{"reason":"stop","type":"step-finish","tokens":{"total":21700,"input":2000,"output":700,"reasoning":0,"cache":{"write":0,"read":19000}},"cost":0.0222}');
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
INSERT INTO "session" VALUES('ses_d4bbc53f8ffe4C5YDFrIH9EQY5','global',NULL,NULL,'silent-sailor','/scratch/work','/scratch/work','Mock title','1.19.5',NULL,0,0,0,NULL,NULL,1.79849999999999982103e-01,38000,2830,120,72000,0,NULL,NULL,'build','{"id":"small","providerID":"mock","variant":"default"}',1798320663559,1798320707910,NULL,NULL);
INSERT INTO "session" VALUES('ses_d4bbc30d4ffeSkCheIqznX7Irb','global',NULL,NULL,'misty-pixel','/scratch/work','/scratch/work','Mock title (fork #1)','1.19.5',NULL,0,0,0,NULL,NULL,1.31699999999999983746e-01,33000,1380,120,34000,0,NULL,NULL,'build','{"id":"small","providerID":"mock","variant":"default"}',1798320672555,1798320673660,NULL,NULL);
CREATE INDEX `message_session_time_created_id_idx` ON `message` (`session_id`,`time_created`,`id`);
CREATE INDEX `part_message_id_id_idx` ON `part` (`message_id`,`id`);
CREATE INDEX `part_session_idx` ON `part` (`session_id`);
CREATE INDEX `session_project_idx` ON `session` (`project_id`);
CREATE INDEX `session_workspace_idx` ON `session` (`workspace_id`);
CREATE INDEX `session_parent_idx` ON `session` (`parent_id`);
COMMIT;
