BEGIN TRANSACTION;
CREATE TABLE messages (
                id INTEGER PRIMARY KEY AUTOINCREMENT,
                message_id TEXT,
                session_id TEXT NOT NULL REFERENCES sessions(id),
                role TEXT NOT NULL,
                content_json TEXT NOT NULL,
                created_timestamp INTEGER NOT NULL,
                timestamp TIMESTAMP DEFAULT CURRENT_TIMESTAMP,
                tokens INTEGER,
                metadata_json TEXT
            );
INSERT INTO "messages" VALUES(1,'msg_82b81fd3-f99d-46c0-a8bc-22a8eb36e413','20261226_1','user','[{"type":"text","text":"turn 1"}]',1798320443,'2026-12-26 21:27:23',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(2,'msg_27bcb81c-5839-4675-adb7-41010ee1c768','20261226_1','user','[{"type":"text","text":"<turn-context>text"}]',1798320444,'2026-12-26 21:27:24',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(3,'chat_1798320444147240617','20261226_1','assistant','[{"type":"text","text":"Mock reply 2."}]',1798320444,'2026-12-26 21:27:24',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"openai","requestedModel":"mock-large"},"usage":{"inputTokens":10000,"outputTokens":100,"totalTokens":10100,"cacheReadTokens":0,"elapsedMs":18,"timeToFirstTokenMs":17}}');
INSERT INTO "messages" VALUES(4,'msg_74e65d47-15ec-4ac4-bc9e-a99e9ff523dc','20261226_1','user','[{"type":"text","text":"turn 2 (tool call)"}]',1798320445,'2026-12-26 21:27:25',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(5,'msg_c4ef6445-604e-4461-8419-647dc3f078db','20261226_1','user','[{"type":"text","text":"<turn-context>text"}]',1798320445,'2026-12-26 21:27:25',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(6,'chat_1798320445446187059','20261226_1','assistant','[{"type":"toolRequest","id":"call_4","toolCall":{"status":"success","value":{"name":"shell","arguments":{"command":"text"}}},"_meta":{"goose.toolCall.providerIndex":0,"goose_extension":"developer"}}]',1798320445,'2026-12-26 21:27:25',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"openai","requestedModel":"mock-large"},"usage":{"inputTokens":12000,"outputTokens":200,"totalTokens":12200,"cacheReadTokens":8000,"elapsedMs":52,"timeToFirstTokenMs":16}}');
INSERT INTO "messages" VALUES(7,'msg_9875fc55-4ff6-49cd-8ad8-3327519072b5','20261226_1','user','[{"type":"toolResponse","id":"call_4","toolResult":{"status":"success","value":{"resultType":"complete","content":[{"type":"text","text":"hi","annotations":{"priority":0.0}}],"structuredContent":{"stdout":"hi","stderr":"","exit_code":0},"isError":false}}}]',1798320445,'2026-12-26 21:27:25',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(8,'chat_1798320445519162456','20261226_1','assistant','[{"type":"text","text":"Mock reply 5."}]',1798320445,'2026-12-26 21:27:25',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"openai","requestedModel":"mock-large"},"usage":{"inputTokens":13000,"outputTokens":300,"totalTokens":13300,"cacheReadTokens":11000,"elapsedMs":10,"timeToFirstTokenMs":9}}');
INSERT INTO "messages" VALUES(9,'msg_459cc94a-fafb-48c6-8952-24f3635b5b4c','20261226_1','user','[{"type":"text","text":"turn 3 (after switch)"}]',1798320447,'2026-12-26 21:27:27',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(10,'msg_c8a47950-1018-4974-bc6d-f4db33575078','20261226_1','user','[{"type":"text","text":"<turn-context>text"}]',1798320447,'2026-12-26 21:27:27',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(11,'chat_1798320447569215012','20261226_1','assistant','[{"type":"text","text":"Mock reply 6."}]',1798320447,'2026-12-26 21:27:27',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"openai","requestedModel":"mock-small"},"usage":{"inputTokens":15000,"outputTokens":400,"totalTokens":15400,"cacheReadTokens":0,"elapsedMs":10,"timeToFirstTokenMs":10}}');
INSERT INTO "messages" VALUES(12,'msg_82b81fd3-f99d-46c0-a8bc-22a8eb36e413','20261226_2','user','[{"type":"text","text":"turn 1"}]',1798320443,'2026-12-26 21:27:28',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(13,'msg_27bcb81c-5839-4675-adb7-41010ee1c768','20261226_2','user','[{"type":"text","text":"<turn-context>text"}]',1798320444,'2026-12-26 21:27:28',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(14,'chat_1798320444147240617','20261226_2','assistant','[{"type":"text","text":"Mock reply 2."}]',1798320444,'2026-12-26 21:27:28',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"openai","requestedModel":"mock-large"},"usage":{"inputTokens":10000,"outputTokens":100,"totalTokens":10100,"cacheReadTokens":0,"elapsedMs":18,"timeToFirstTokenMs":17}}');
INSERT INTO "messages" VALUES(15,'msg_74e65d47-15ec-4ac4-bc9e-a99e9ff523dc','20261226_2','user','[{"type":"text","text":"turn 2 (tool call)"}]',1798320445,'2026-12-26 21:27:28',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(16,'msg_c4ef6445-604e-4461-8419-647dc3f078db','20261226_2','user','[{"type":"text","text":"<turn-context>text"}]',1798320445,'2026-12-26 21:27:28',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(17,'chat_1798320445446187059','20261226_2','assistant','[{"type":"toolRequest","id":"call_4","toolCall":{"status":"success","value":{"name":"shell","arguments":{"command":"text"}}},"_meta":{"goose.toolCall.providerIndex":0,"goose_extension":"developer"}}]',1798320445,'2026-12-26 21:27:28',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"openai","requestedModel":"mock-large"},"usage":{"inputTokens":12000,"outputTokens":200,"totalTokens":12200,"cacheReadTokens":8000,"elapsedMs":52,"timeToFirstTokenMs":16}}');
INSERT INTO "messages" VALUES(18,'msg_9875fc55-4ff6-49cd-8ad8-3327519072b5','20261226_2','user','[{"type":"toolResponse","id":"call_4","toolResult":{"status":"success","value":{"resultType":"complete","content":[{"type":"text","text":"hi","annotations":{"priority":0.0}}],"structuredContent":{"stdout":"hi","stderr":"","exit_code":0},"isError":false}}}]',1798320445,'2026-12-26 21:27:28',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(19,'chat_1798320445519162456','20261226_2','assistant','[{"type":"text","text":"Mock reply 5."}]',1798320445,'2026-12-26 21:27:28',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"openai","requestedModel":"mock-large"},"usage":{"inputTokens":13000,"outputTokens":300,"totalTokens":13300,"cacheReadTokens":11000,"elapsedMs":10,"timeToFirstTokenMs":9}}');
INSERT INTO "messages" VALUES(20,'msg_459cc94a-fafb-48c6-8952-24f3635b5b4c','20261226_2','user','[{"type":"text","text":"turn 3 (after switch)"}]',1798320447,'2026-12-26 21:27:28',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(21,'msg_c8a47950-1018-4974-bc6d-f4db33575078','20261226_2','user','[{"type":"text","text":"<turn-context>text"}]',1798320447,'2026-12-26 21:27:28',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(22,'chat_1798320447569215012','20261226_2','assistant','[{"type":"text","text":"Mock reply 6."}]',1798320447,'2026-12-26 21:27:28',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"openai","requestedModel":"mock-small"},"usage":{"inputTokens":15000,"outputTokens":400,"totalTokens":15400,"cacheReadTokens":0,"elapsedMs":10,"timeToFirstTokenMs":10}}');
INSERT INTO "messages" VALUES(23,'msg_31bbf343-5d2e-41d0-862e-48dcad058839','20261226_2','user','[{"type":"text","text":"turn on fork"}]',1798320449,'2026-12-26 21:27:29',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(24,'msg_b1e1ec75-ccc6-472e-a61b-72553ff67ee4','20261226_2','user','[{"type":"text","text":"<turn-context>text"}]',1798320449,'2026-12-26 21:27:29',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(25,'chat_1798320449767494003','20261226_2','assistant','[{"type":"text","text":"Mock reply 7."}]',1798320449,'2026-12-26 21:27:29',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"openai","requestedModel":"mock-small"},"usage":{"inputTokens":17000,"outputTokens":500,"totalTokens":17500,"cacheReadTokens":15000,"elapsedMs":31,"timeToFirstTokenMs":30}}');
INSERT INTO "messages" VALUES(26,'msg_c28c9d54-5c3d-4721-b49e-84a6ff43d1c0','20261226_1','user','[{"type":"text","text":"turn 4 (after load)"}]',1798320456,'2026-12-26 21:27:36',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(27,'msg_ae301c69-5853-4800-9ae0-a9e52213d77c','20261226_1','user','[{"type":"text","text":"<turn-context>text"}]',1798320456,'2026-12-26 21:27:36',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(28,'chat_1798320456234710263','20261226_1','assistant','[{"type":"text","text":"Mock reply 1."}]',1798320456,'2026-12-26 21:27:36',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"openai","requestedModel":"mock-small"},"usage":{"inputTokens":19000,"outputTokens":600,"totalTokens":19600,"cacheReadTokens":15000,"elapsedMs":16,"timeToFirstTokenMs":12}}');
INSERT INTO "messages" VALUES(29,'msg_44df74e2-c0b1-497d-8a5b-26605df06124','20261226_1','user','[{"type":"text","text":"turn 5 (after close and load)"}]',1798320458,'2026-12-26 21:27:38',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(30,'msg_d80fe9b9-0d22-4478-a80f-abaa6b228dc0','20261226_1','user','[{"type":"text","text":"<turn-context>text"}]',1798320459,'2026-12-26 21:27:39',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(31,'chat_1798320459032779448','20261226_1','assistant','[{"type":"text","text":"Mock reply 2."}]',1798320459,'2026-12-26 21:27:39',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"openai","requestedModel":"mock-small"},"usage":{"inputTokens":20000,"outputTokens":650,"totalTokens":20650,"cacheReadTokens":19000,"elapsedMs":11,"timeToFirstTokenMs":10}}');
CREATE TABLE schema_version (
                version INTEGER PRIMARY KEY,
                applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP
            );
INSERT INTO "schema_version" VALUES(16,'2026-12-26 21:27:21');
CREATE TABLE sessions (
                id TEXT PRIMARY KEY,
                name TEXT NOT NULL DEFAULT '',
                description TEXT NOT NULL DEFAULT '',
                user_set_name BOOLEAN DEFAULT FALSE,
                session_type TEXT NOT NULL DEFAULT 'user',
                working_dir TEXT NOT NULL,
                created_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP,
                updated_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP,
                extension_data TEXT DEFAULT '{}',
                total_tokens INTEGER,
                input_tokens INTEGER,
                output_tokens INTEGER,
                cache_read_tokens INTEGER,
                cache_write_tokens INTEGER,
                accumulated_total_tokens INTEGER,
                accumulated_input_tokens INTEGER,
                accumulated_output_tokens INTEGER,
                accumulated_cache_read_tokens INTEGER,
                accumulated_cache_write_tokens INTEGER,
                accumulated_cost REAL,
                schedule_id TEXT,
                recipe_json TEXT,
                user_recipe_values_json TEXT,
                provider_name TEXT,
                model_config_json TEXT,
                goose_mode TEXT NOT NULL DEFAULT 'auto',
                archived_at TIMESTAMP,
                project_id TEXT,
                parent_session_id TEXT
            );
INSERT INTO "sessions" VALUES('20261226_1','Mock title','',0,'acp','/scratch/work','2026-12-26 21:27:22','2026-12-26 21:27:39','{"enabled_extensions.v0":{}}',20650,20000,650,19000,NULL,91250,89000,2250,53000,0,NULL,NULL,NULL,NULL,'openai','{"model_name":"mock-small","temperature":null,"max_tokens":null,"toolshim":false,"toolshim_model":null}','auto',NULL,NULL,NULL);
INSERT INTO "sessions" VALUES('20261226_2','Mock title (copy)','',0,'acp','/scratch/work','2026-12-26 21:27:28','2026-12-26 21:27:29','{"enabled_extensions.v0":{}}',17500,17000,500,15000,NULL,17500,17000,500,15000,0,NULL,NULL,NULL,NULL,'openai','{"model_name":"mock-small","temperature":null,"max_tokens":null,"toolshim":false,"toolshim_model":null}','auto',NULL,NULL,NULL);
CREATE TABLE usage_ledger (
                id INTEGER PRIMARY KEY AUTOINCREMENT,
                session_id TEXT NOT NULL REFERENCES sessions(id) ON DELETE CASCADE,
                created_timestamp INTEGER NOT NULL,
                model TEXT,
                input_tokens INTEGER,
                output_tokens INTEGER,
                total_tokens INTEGER,
                cache_read_tokens INTEGER,
                cache_write_tokens INTEGER,
                cost REAL,
                cost_source TEXT,
                is_compaction INTEGER DEFAULT 0
            );
INSERT INTO "usage_ledger" VALUES(1,'20261226_1',1798320444,'mock-large',10000,100,10100,0,NULL,NULL,NULL,0);
INSERT INTO "usage_ledger" VALUES(2,'20261226_1',1798320445,'mock-large',12000,200,12200,8000,NULL,NULL,NULL,0);
INSERT INTO "usage_ledger" VALUES(3,'20261226_1',1798320445,'mock-large',13000,300,13300,11000,NULL,NULL,NULL,0);
INSERT INTO "usage_ledger" VALUES(4,'20261226_1',1798320447,'mock-small',15000,400,15400,0,NULL,NULL,NULL,0);
INSERT INTO "usage_ledger" VALUES(5,'20261226_2',1798320449,'mock-small',17000,500,17500,15000,NULL,NULL,NULL,0);
INSERT INTO "usage_ledger" VALUES(6,'20261226_1',1798320456,'mock-small',19000,600,19600,15000,NULL,NULL,NULL,0);
INSERT INTO "usage_ledger" VALUES(7,'20261226_1',1798320459,'mock-small',20000,650,20650,19000,NULL,NULL,NULL,0);
CREATE INDEX idx_messages_session ON messages(session_id);
CREATE INDEX idx_messages_timestamp ON messages(timestamp);
CREATE INDEX idx_messages_message_id ON messages(message_id);
CREATE INDEX idx_messages_session_created ON messages(session_id, created_timestamp, id);
CREATE INDEX idx_sessions_updated ON sessions(updated_at DESC);
CREATE INDEX idx_sessions_type ON sessions(session_type);
CREATE INDEX idx_sessions_parent ON sessions(parent_session_id);
CREATE INDEX idx_usage_ledger_session ON usage_ledger(session_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('messages',31);
INSERT INTO "sqlite_sequence" VALUES('usage_ledger',7);
COMMIT;
