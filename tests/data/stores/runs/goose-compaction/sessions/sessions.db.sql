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
INSERT INTO "messages" VALUES(11,'msg_a80698b0-9069-4a50-8f09-e5b75cad9680','20261226_2','user','[{"type":"text","text":"text"}]',1798320470,'2026-12-26 21:27:50',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(12,'msg_b3a04ae0-e9a2-4ac5-8ad0-3c2cbe644cd1','20261226_2','user','[{"type":"text","text":"<turn-context>text"}]',1798320470,'2026-12-26 21:27:50',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(13,'chat_1798320470635841301','20261226_2','assistant','[{"type":"text","text":"Mock reply 7."}]',1798320470,'2026-12-26 21:27:50',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"openai","requestedModel":"mock-large"},"usage":{"inputTokens":5000,"outputTokens":60,"totalTokens":5060,"cacheReadTokens":0,"elapsedMs":5,"timeToFirstTokenMs":5}}');
INSERT INTO "messages" VALUES(17,'msg_f66fa8a5-47b9-4811-857a-a4f398b4327b','20261226_1','user','[{"type":"text","text":"turn 1"}]',1798320467,'2026-12-26 21:27:51',NULL,'{"userVisible":true,"agentVisible":false}');
INSERT INTO "messages" VALUES(18,'msg_d8168f9a-ee94-43f1-baca-a494405fdd65','20261226_1','user','[{"type":"text","text":"<turn-context>text"}]',1798320467,'2026-12-26 21:27:51',NULL,'{"userVisible":false,"agentVisible":false,"turnContext":true}');
INSERT INTO "messages" VALUES(19,'chat_1798320467929223629','20261226_1','assistant','[{"type":"text","text":"Mock reply 2."}]',1798320467,'2026-12-26 21:27:51',NULL,'{"userVisible":true,"agentVisible":false,"inference":{"provider":"openai","requestedModel":"mock-large"},"usage":{"inputTokens":10000,"outputTokens":100,"totalTokens":10100,"cacheReadTokens":0,"elapsedMs":17,"timeToFirstTokenMs":16}}');
INSERT INTO "messages" VALUES(20,'msg_89328217-74d4-4aba-9057-8e7e78f5f7b1','20261226_1','user','[{"type":"text","text":"turn 2 (tool call)"}]',1798320469,'2026-12-26 21:27:51',NULL,'{"userVisible":true,"agentVisible":false}');
INSERT INTO "messages" VALUES(21,'msg_25d5e0bf-6045-4623-8635-d2de9f98d0cb','20261226_1','user','[{"type":"text","text":"<turn-context>text"}]',1798320469,'2026-12-26 21:27:51',NULL,'{"userVisible":false,"agentVisible":false,"turnContext":true}');
INSERT INTO "messages" VALUES(22,'chat_1798320469175151687','20261226_1','assistant','[{"type":"toolRequest","id":"call_4","toolCall":{"status":"success","value":{"name":"shell","arguments":{"command":"text"}}},"_meta":{"goose.toolCall.providerIndex":0,"goose_extension":"developer"}}]',1798320469,'2026-12-26 21:27:51',NULL,'{"userVisible":true,"agentVisible":false,"inference":{"provider":"openai","requestedModel":"mock-large"},"usage":{"inputTokens":12000,"outputTokens":200,"totalTokens":12200,"cacheReadTokens":8000,"elapsedMs":32,"timeToFirstTokenMs":8}}');
INSERT INTO "messages" VALUES(23,'msg_8c433607-3135-4ff9-afde-f55ab8052529','20261226_1','user','[{"type":"toolResponse","id":"call_4","toolResult":{"status":"success","value":{"resultType":"complete","content":[{"type":"text","text":"hi","annotations":{"priority":0.0}}],"structuredContent":{"stdout":"hi","stderr":"","exit_code":0},"isError":false}}}]',1798320469,'2026-12-26 21:27:51',NULL,'{"userVisible":true,"agentVisible":false}');
INSERT INTO "messages" VALUES(24,'chat_1798320469226465087','20261226_1','assistant','[{"type":"text","text":"Mock reply 5."}]',1798320469,'2026-12-26 21:27:51',NULL,'{"userVisible":true,"agentVisible":false,"inference":{"provider":"openai","requestedModel":"mock-large"},"usage":{"inputTokens":13000,"outputTokens":300,"totalTokens":13300,"cacheReadTokens":11000,"elapsedMs":6,"timeToFirstTokenMs":6}}');
INSERT INTO "messages" VALUES(25,'msg_b7812dc4-6888-438f-9ad7-7cbe0c866aba','20261226_1','user','[{"type":"text","text":"turn 3 (subagent)"}]',1798320470,'2026-12-26 21:27:51',NULL,'{"userVisible":true,"agentVisible":false}');
INSERT INTO "messages" VALUES(26,'msg_33ad5b34-d7f6-4361-b14f-8feb64b16c9b','20261226_1','user','[{"type":"text","text":"<turn-context>text"}]',1798320470,'2026-12-26 21:27:51',NULL,'{"userVisible":false,"agentVisible":false,"turnContext":true}');
INSERT INTO "messages" VALUES(27,'chat_1798320470495756698','20261226_1','assistant','[{"type":"toolRequest","id":"call_6","toolCall":{"status":"success","value":{"name":"delegate","arguments":{"instructions":"Say hello."}}},"_meta":{"goose.toolCall.providerIndex":0,"goose_extension":"summon"}}]',1798320470,'2026-12-26 21:27:51',NULL,'{"userVisible":true,"agentVisible":false,"inference":{"provider":"openai","requestedModel":"mock-large"},"usage":{"inputTokens":14000,"outputTokens":150,"totalTokens":14150,"cacheReadTokens":0,"elapsedMs":169,"timeToFirstTokenMs":8}}');
INSERT INTO "messages" VALUES(28,'msg_0ab66968-9b04-47cb-beb9-5c9b8a39dd38','20261226_1','user','[{"type":"toolResponse","id":"call_6","toolResult":{"status":"success","value":{"resultType":"complete","content":[{"type":"text","text":"Mock reply 7."}],"isError":false,"_meta":{"subagent_session_id":"20261226_2"}}}}]',1798320470,'2026-12-26 21:27:51',NULL,'{"userVisible":true,"agentVisible":false}');
INSERT INTO "messages" VALUES(29,'chat_1798320470694509095','20261226_1','assistant','[{"type":"text","text":"Mock reply 8."}]',1798320470,'2026-12-26 21:27:51',NULL,'{"userVisible":true,"agentVisible":false,"inference":{"provider":"openai","requestedModel":"mock-large"},"usage":{"inputTokens":15000,"outputTokens":250,"totalTokens":15250,"cacheReadTokens":0,"elapsedMs":15,"timeToFirstTokenMs":14}}');
INSERT INTO "messages" VALUES(30,'chat_1798320471933080508','20261226_1','user','[{"type":"text","text":"<summary>text"}]',1798320471,'2026-12-26 21:27:51',NULL,'{"userVisible":false,"agentVisible":true}');
INSERT INTO "messages" VALUES(31,'msg_20261226_1_d3e3fdaa-c9f5-4970-b2f5-b2f1de9cd40f','20261226_1','assistant','[{"type":"text","text":"text"}]',1798320471,'2026-12-26 21:27:51',NULL,'{"userVisible":false,"agentVisible":true}');
INSERT INTO "messages" VALUES(32,'msg_1f4ffa67-e1eb-428e-9087-ae94f7310ae2','20261226_1','user','[{"type":"text","text":"/compact"}]',1798320471,'2026-12-26 21:27:51',NULL,'{"userVisible":true,"agentVisible":false}');
INSERT INTO "messages" VALUES(33,'msg_b41e3b5b-5458-4569-871e-8a20235ea691','20261226_1','assistant','[{"type":"text","text":"text"}]',1798320471,'2026-12-26 21:27:51',NULL,'{"userVisible":true,"agentVisible":false}');
INSERT INTO "messages" VALUES(34,'msg_a272529e-81b3-4c67-bdbc-40901372f1e0','20261226_1','user','[{"type":"text","text":"turn 4 (after compaction)"}]',1798320473,'2026-12-26 21:27:53',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(35,'msg_6407531b-b6a3-40d2-9495-c096bba0201d','20261226_1','user','[{"type":"text","text":"<turn-context>text"}]',1798320473,'2026-12-26 21:27:53',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(36,'chat_1798320473201773310','20261226_1','assistant','[{"type":"text","text":"Mock reply 10."}]',1798320473,'2026-12-26 21:27:53',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"openai","requestedModel":"mock-large"},"usage":{"inputTokens":6000,"outputTokens":120,"totalTokens":6120,"cacheReadTokens":0,"elapsedMs":6,"timeToFirstTokenMs":6}}');
CREATE TABLE schema_version (
                version INTEGER PRIMARY KEY,
                applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP
            );
INSERT INTO "schema_version" VALUES(16,'2026-12-26 21:27:45');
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
INSERT INTO "sessions" VALUES('20261226_1','Mock title','',0,'acp','/scratch/work','2026-12-26 21:27:45','2026-12-26 21:27:55','{"enabled_extensions.v0":{}}',6120,6000,120,0,NULL,87920,86000,1920,19000,0,NULL,NULL,NULL,NULL,'openai','{"model_name":"mock-small","temperature":null,"max_tokens":null,"toolshim":false,"toolshim_model":null}','auto',NULL,NULL,NULL);
INSERT INTO "sessions" VALUES('20261226_2','Delegated task','',0,'sub_agent','/scratch/work','2026-12-26 21:27:50','2026-12-26 21:27:50','{"enabled_extensions.v0":{}}',5060,5000,60,0,NULL,5060,5000,60,0,0,NULL,NULL,'{"version":"1.0.0","title":"Delegated Task","description":"Ad-hoc delegated task","prompt":"Say hello."}',NULL,'openai','{"model_name":"mock-large","temperature":null,"max_tokens":null,"toolshim":false,"toolshim_model":null}','auto',NULL,NULL,'20261226_1');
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
INSERT INTO "usage_ledger" VALUES(1,'20261226_1',1798320467,'mock-large',10000,100,10100,0,NULL,NULL,NULL,0);
INSERT INTO "usage_ledger" VALUES(2,'20261226_1',1798320469,'mock-large',12000,200,12200,8000,NULL,NULL,NULL,0);
INSERT INTO "usage_ledger" VALUES(3,'20261226_1',1798320469,'mock-large',13000,300,13300,11000,NULL,NULL,NULL,0);
INSERT INTO "usage_ledger" VALUES(4,'20261226_2',1798320470,'mock-large',5000,60,5060,0,NULL,NULL,NULL,0);
INSERT INTO "usage_ledger" VALUES(5,'20261226_1',1798320470,'mock-large',14000,150,14150,0,NULL,NULL,NULL,0);
INSERT INTO "usage_ledger" VALUES(6,'20261226_1',1798320470,'mock-large',15000,250,15250,0,NULL,NULL,NULL,0);
INSERT INTO "usage_ledger" VALUES(7,'20261226_1',1798320471,'mock-large',16000,800,16800,0,NULL,NULL,NULL,1);
INSERT INTO "usage_ledger" VALUES(8,'20261226_1',1798320473,'mock-large',6000,120,6120,0,NULL,NULL,NULL,0);
CREATE INDEX idx_messages_session ON messages(session_id);
CREATE INDEX idx_messages_timestamp ON messages(timestamp);
CREATE INDEX idx_messages_message_id ON messages(message_id);
CREATE INDEX idx_messages_session_created ON messages(session_id, created_timestamp, id);
CREATE INDEX idx_sessions_updated ON sessions(updated_at DESC);
CREATE INDEX idx_sessions_type ON sessions(session_type);
CREATE INDEX idx_sessions_parent ON sessions(parent_session_id);
CREATE INDEX idx_usage_ledger_session ON usage_ledger(session_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('messages',36);
INSERT INTO "sqlite_sequence" VALUES('usage_ledger',8);
COMMIT;
