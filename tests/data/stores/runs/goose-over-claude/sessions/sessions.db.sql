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
INSERT INTO "messages" VALUES(1,'msg_64a31eee-3b5f-4207-b19b-5aa300b5c924','20261226_1','user','[{"type":"text","text":"turn 1"}]',1798320583,'2026-12-26 21:29:43',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(2,'msg_b4164361-b24c-4faf-84b7-75b9358cdc82','20261226_1','user','[{"type":"text","text":"<turn-context>text"}]',1798320583,'2026-12-26 21:29:43',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(3,'d30bf08c-1cc1-4c4f-9cce-6bf93ce64cde','20261226_1','assistant','[{"type":"text","text":"Mock reply 1.","annotations":{"priority":0.0}}]',1798320584,'2026-12-26 21:29:44',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"claude-acp","requestedModel":"default","providerSessionId":"cb6018da-4b42-4f3d-b80d-6042b72bc206"},"usage":{"inputTokens":8000,"outputTokens":100,"totalTokens":10100,"elapsedMs":918,"timeToFirstTokenMs":743}}');
INSERT INTO "messages" VALUES(4,'msg_b8ed3b5f-c7b9-4869-b2f4-d5cf0a088b3c','20261226_1','user','[{"type":"text","text":"turn 2 (tool call)"}]',1798320585,'2026-12-26 21:29:45',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(5,'msg_4d80ea77-4d7f-4923-ae97-ccc0e27bbb31','20261226_1','user','[{"type":"text","text":"<turn-context>text"}]',1798320585,'2026-12-26 21:29:45',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(6,'msg_79afc4db-6b76-4881-8464-8c8ab977ca3b','20261226_1','assistant','[{"type":"toolRequest","id":"toolu_1798320585830269865","toolCall":{"status":"success","value":{"name":"text","arguments":{}}},"_meta":{"goose.external_dispatch":true,"goose.acp.kind":"read"}}]',1798320585,'2026-12-26 21:29:46',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"claude-acp","requestedModel":"default","providerSessionId":"cb6018da-4b42-4f3d-b80d-6042b72bc206"}}');
INSERT INTO "messages" VALUES(7,'msg_394a938f-1bbf-486b-9079-fed902352d3b','20261226_1','user','[{"type":"toolResponse","id":"toolu_1798320585830269865","toolResult":{"status":"success","value":{"resultType":"complete","content":[{"type":"text","text":"text","annotations":{"priority":0.0}}],"isError":false}}}]',1798320586,'2026-12-26 21:29:46',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"claude-acp","requestedModel":"default","providerSessionId":"cb6018da-4b42-4f3d-b80d-6042b72bc206"}}');
INSERT INTO "messages" VALUES(8,'f445a69c-d7b3-40b7-a2ad-32371bbcffb8','20261226_1','assistant','[{"type":"text","text":"Mock reply 5.","annotations":{"priority":0.0}}]',1798320586,'2026-12-26 21:29:46',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"claude-acp","requestedModel":"default","providerSessionId":"cb6018da-4b42-4f3d-b80d-6042b72bc206"},"usage":{"inputTokens":5500,"outputTokens":500,"totalTokens":25500,"elapsedMs":839,"timeToFirstTokenMs":379}}');
INSERT INTO "messages" VALUES(9,'msg_493cf712-1f43-4af3-a28e-7e75c00616dd','20261226_1','user','[{"type":"text","text":"turn 3 (subagent)"}]',1798320587,'2026-12-26 21:29:47',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(10,'msg_049c7155-2d5a-491a-89a1-a983a2e152b1','20261226_1','user','[{"type":"text","text":"<turn-context>text"}]',1798320587,'2026-12-26 21:29:47',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(11,'msg_b4248548-dc34-4464-89ac-bac6cefa0854','20261226_1','assistant','[{"type":"toolRequest","id":"toolu_1798320587850106552","toolCall":{"status":"success","value":{"name":"Task","arguments":{}}},"_meta":{"goose.external_dispatch":true,"goose.acp.kind":"think"}}]',1798320587,'2026-12-26 21:29:49',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"claude-acp","requestedModel":"default","providerSessionId":"cb6018da-4b42-4f3d-b80d-6042b72bc206"}}');
INSERT INTO "messages" VALUES(12,'msg_c89aa822-350e-4875-96d7-619943a5b762','20261226_1','user','[{"type":"toolResponse","id":"toolu_1798320587850106552","toolResult":{"status":"success","value":{"resultType":"complete","content":[{"type":"text","text":"Say hello.","annotations":{"priority":0.0}},{"type":"text","text":"Mock reply 9.","annotations":{"priority":0.0}}],"isError":false}}}]',1798320588,'2026-12-26 21:29:49',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"claude-acp","requestedModel":"default","providerSessionId":"cb6018da-4b42-4f3d-b80d-6042b72bc206"}}');
INSERT INTO "messages" VALUES(13,'04d50e33-5d72-4bba-b88c-5fb30f2329ac','20261226_1','assistant','[{"type":"text","text":"Mock reply 10.","annotations":{"priority":0.0}}]',1798320589,'2026-12-26 21:29:49',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"claude-acp","requestedModel":"default","providerSessionId":"cb6018da-4b42-4f3d-b80d-6042b72bc206"},"usage":{"inputTokens":29000,"outputTokens":400,"totalTokens":29400,"elapsedMs":1473,"timeToFirstTokenMs":269}}');
INSERT INTO "messages" VALUES(14,'msg_b53e7969-22ea-486b-9520-e787b61ec7b7','20261226_1','user','[{"type":"text","text":"turn 4 (after compaction)"}]',1798320591,'2026-12-26 21:29:51',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(15,'msg_394bcf4c-386c-43e5-8452-5c9a65ed1703','20261226_1','user','[{"type":"text","text":"<turn-context>text"}]',1798320591,'2026-12-26 21:29:51',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(16,'832386d2-4eab-49d3-9d3f-610e72281a36','20261226_1','assistant','[{"type":"text","text":"Mock reply 11.","annotations":{"priority":0.0}}]',1798320591,'2026-12-26 21:29:51',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"claude-acp","requestedModel":"default","providerSessionId":"cb6018da-4b42-4f3d-b80d-6042b72bc206"},"usage":{"inputTokens":6000,"outputTokens":120,"totalTokens":6120,"elapsedMs":396,"timeToFirstTokenMs":332}}');
CREATE TABLE schema_version (
                version INTEGER PRIMARY KEY,
                applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP
            );
INSERT INTO "schema_version" VALUES(16,'2026-12-26 21:29:35');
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
INSERT INTO "sessions" VALUES('20261226_1','New Chat','',0,'acp','/scratch/work','2026-12-26 21:29:36','2026-12-26 21:30:06','{"enabled_extensions.v0":{}}',6120,6000,120,NULL,NULL,71120,48500,1120,0,0,NULL,NULL,NULL,NULL,'claude-acp','{"model_name":"haiku","temperature":null,"max_tokens":null,"toolshim":false,"toolshim_model":null}','approve',NULL,NULL,NULL);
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
INSERT INTO "usage_ledger" VALUES(1,'20261226_1',1798320584,'default',8000,100,10100,NULL,NULL,NULL,NULL,0);
INSERT INTO "usage_ledger" VALUES(2,'20261226_1',1798320586,'default',5500,500,25500,NULL,NULL,NULL,NULL,0);
INSERT INTO "usage_ledger" VALUES(3,'20261226_1',1798320589,'default',29000,400,29400,NULL,NULL,NULL,NULL,0);
INSERT INTO "usage_ledger" VALUES(4,'20261226_1',1798320591,'default',6000,120,6120,NULL,NULL,NULL,NULL,0);
CREATE INDEX idx_messages_session ON messages(session_id);
CREATE INDEX idx_messages_timestamp ON messages(timestamp);
CREATE INDEX idx_messages_message_id ON messages(message_id);
CREATE INDEX idx_messages_session_created ON messages(session_id, created_timestamp, id);
CREATE INDEX idx_sessions_updated ON sessions(updated_at DESC);
CREATE INDEX idx_sessions_type ON sessions(session_type);
CREATE INDEX idx_sessions_parent ON sessions(parent_session_id);
CREATE INDEX idx_usage_ledger_session ON usage_ledger(session_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('messages',16);
INSERT INTO "sqlite_sequence" VALUES('usage_ledger',4);
COMMIT;
