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
INSERT INTO "messages" VALUES(1,'msg_1a2c8251-9931-416e-ba95-8365d13ce988','20261226_1','user','[{"type":"text","text":"turn 1"}]',1798320517,'2026-12-26 21:28:37',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(2,'msg_729828cc-36a3-4ecf-84c9-b77a9a6f6d90','20261226_1','user','[{"type":"text","text":"<turn-context>text"}]',1798320517,'2026-12-26 21:28:37',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(3,'8b881f6f-6804-48e0-be9e-4037265807f5','20261226_1','assistant','[{"type":"text","text":"Mock reply 1.","annotations":{"priority":0.0}}]',1798320517,'2026-12-26 21:28:38',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"claude-acp","requestedModel":"default","providerSessionId":"38b4f17e-61d5-43f7-bd95-6a0a9158b342"},"usage":{"inputTokens":8000,"outputTokens":100,"totalTokens":10100,"elapsedMs":948,"timeToFirstTokenMs":857}}');
INSERT INTO "messages" VALUES(4,'msg_73e1c898-83cf-4820-b0c4-823ac1d9a6ca','20261226_1','user','[{"type":"text","text":"turn 2 (tool call)"}]',1798320519,'2026-12-26 21:28:39',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(5,'msg_20fabd20-1105-4089-89ea-91e6ea65586f','20261226_1','user','[{"type":"text","text":"<turn-context>text"}]',1798320519,'2026-12-26 21:28:39',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(6,'msg_a3c5819b-61d8-4755-a8d6-8059a1277e9c','20261226_1','assistant','[{"type":"toolRequest","id":"toolu_1798320519778556039","toolCall":{"status":"success","value":{"name":"text","arguments":{}}},"_meta":{"goose.external_dispatch":true,"goose.acp.kind":"read"}}]',1798320519,'2026-12-26 21:28:40',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"claude-acp","requestedModel":"default","providerSessionId":"38b4f17e-61d5-43f7-bd95-6a0a9158b342"}}');
INSERT INTO "messages" VALUES(7,'msg_67ef8e62-247d-4442-8d81-14286cf1aa87','20261226_1','user','[{"type":"toolResponse","id":"toolu_1798320519778556039","toolResult":{"status":"success","value":{"resultType":"complete","content":[{"type":"text","text":"text","annotations":{"priority":0.0}}],"isError":false}}}]',1798320520,'2026-12-26 21:28:40',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"claude-acp","requestedModel":"default","providerSessionId":"38b4f17e-61d5-43f7-bd95-6a0a9158b342"}}');
INSERT INTO "messages" VALUES(8,'2ab53763-1920-4717-b6b1-0f05e2f218b4','20261226_1','assistant','[{"type":"text","text":"Mock reply 5.","annotations":{"priority":0.0}}]',1798320520,'2026-12-26 21:28:41',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"claude-acp","requestedModel":"default","providerSessionId":"38b4f17e-61d5-43f7-bd95-6a0a9158b342"},"usage":{"inputTokens":5500,"outputTokens":500,"totalTokens":25500,"elapsedMs":1380,"timeToFirstTokenMs":572}}');
INSERT INTO "messages" VALUES(9,'msg_8801dc36-1032-450b-bc4e-edf6c4bb5807','20261226_1','user','[{"type":"text","text":"turn 3 (after switch)"}]',1798320528,'2026-12-26 21:28:48',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(10,'msg_84d6bc59-6c3a-4922-99fb-046c4a2c430d','20261226_1','user','[{"type":"text","text":"<turn-context>text"}]',1798320530,'2026-12-26 21:28:50',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(11,'8a11ec00-63f0-41da-ac37-1d35b239d04b','20261226_1','assistant','[{"type":"text","text":"Mock reply 8.","annotations":{"priority":0.0}}]',1798320531,'2026-12-26 21:28:52',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"claude-acp","requestedModel":"haiku","providerSessionId":"38b4f17e-61d5-43f7-bd95-6a0a9158b342"},"usage":{"inputTokens":15000,"outputTokens":400,"totalTokens":15400,"elapsedMs":2042,"timeToFirstTokenMs":1967}}');
INSERT INTO "messages" VALUES(12,'msg_1a2c8251-9931-416e-ba95-8365d13ce988','20261226_2','user','[{"type":"text","text":"turn 1"}]',1798320517,'2026-12-26 21:28:53',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(13,'msg_729828cc-36a3-4ecf-84c9-b77a9a6f6d90','20261226_2','user','[{"type":"text","text":"<turn-context>text"}]',1798320517,'2026-12-26 21:28:53',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(14,'8b881f6f-6804-48e0-be9e-4037265807f5','20261226_2','assistant','[{"type":"text","text":"Mock reply 1.","annotations":{"priority":0.0}}]',1798320517,'2026-12-26 21:28:53',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"claude-acp","requestedModel":"default","providerSessionId":"38b4f17e-61d5-43f7-bd95-6a0a9158b342"},"usage":{"inputTokens":8000,"outputTokens":100,"totalTokens":10100,"elapsedMs":948,"timeToFirstTokenMs":857}}');
INSERT INTO "messages" VALUES(15,'msg_73e1c898-83cf-4820-b0c4-823ac1d9a6ca','20261226_2','user','[{"type":"text","text":"turn 2 (tool call)"}]',1798320519,'2026-12-26 21:28:53',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(16,'msg_20fabd20-1105-4089-89ea-91e6ea65586f','20261226_2','user','[{"type":"text","text":"<turn-context>text"}]',1798320519,'2026-12-26 21:28:53',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(17,'msg_a3c5819b-61d8-4755-a8d6-8059a1277e9c','20261226_2','assistant','[{"type":"toolRequest","id":"toolu_1798320519778556039","toolCall":{"status":"success","value":{"name":"text","arguments":{}}},"_meta":{"goose.external_dispatch":true,"goose.acp.kind":"read"}}]',1798320519,'2026-12-26 21:28:53',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"claude-acp","requestedModel":"default","providerSessionId":"38b4f17e-61d5-43f7-bd95-6a0a9158b342"}}');
INSERT INTO "messages" VALUES(18,'msg_67ef8e62-247d-4442-8d81-14286cf1aa87','20261226_2','user','[{"type":"toolResponse","id":"toolu_1798320519778556039","toolResult":{"status":"success","value":{"resultType":"complete","content":[{"type":"text","text":"text","annotations":{"priority":0.0}}],"isError":false}}}]',1798320520,'2026-12-26 21:28:53',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"claude-acp","requestedModel":"default","providerSessionId":"38b4f17e-61d5-43f7-bd95-6a0a9158b342"}}');
INSERT INTO "messages" VALUES(19,'2ab53763-1920-4717-b6b1-0f05e2f218b4','20261226_2','assistant','[{"type":"text","text":"Mock reply 5.","annotations":{"priority":0.0}}]',1798320520,'2026-12-26 21:28:53',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"claude-acp","requestedModel":"default","providerSessionId":"38b4f17e-61d5-43f7-bd95-6a0a9158b342"},"usage":{"inputTokens":5500,"outputTokens":500,"totalTokens":25500,"elapsedMs":1380,"timeToFirstTokenMs":572}}');
INSERT INTO "messages" VALUES(20,'msg_8801dc36-1032-450b-bc4e-edf6c4bb5807','20261226_2','user','[{"type":"text","text":"turn 3 (after switch)"}]',1798320528,'2026-12-26 21:28:53',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(21,'msg_84d6bc59-6c3a-4922-99fb-046c4a2c430d','20261226_2','user','[{"type":"text","text":"<turn-context>text"}]',1798320530,'2026-12-26 21:28:53',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(22,'8a11ec00-63f0-41da-ac37-1d35b239d04b','20261226_2','assistant','[{"type":"text","text":"Mock reply 8.","annotations":{"priority":0.0}}]',1798320531,'2026-12-26 21:28:53',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"claude-acp","requestedModel":"haiku","providerSessionId":"38b4f17e-61d5-43f7-bd95-6a0a9158b342"},"usage":{"inputTokens":15000,"outputTokens":400,"totalTokens":15400,"elapsedMs":2042,"timeToFirstTokenMs":1967}}');
INSERT INTO "messages" VALUES(23,'msg_8de1b0c1-c7bb-42af-999d-4445f09614fd','20261226_2','user','[{"type":"text","text":"turn on fork"}]',1798320541,'2026-12-26 21:29:01',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(24,'msg_287a2d69-4809-4fd8-8ff6-fd82d2818767','20261226_2','user','[{"type":"text","text":"<turn-context>text"}]',1798320541,'2026-12-26 21:29:01',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(25,'1adb60e5-2767-4dfb-9972-2c038c22ceb9','20261226_2','assistant','[{"type":"text","text":"Mock reply 10.","annotations":{"priority":0.0}}]',1798320542,'2026-12-26 21:29:03',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"claude-acp","requestedModel":"haiku","providerSessionId":"38b4f17e-61d5-43f7-bd95-6a0a9158b342"},"usage":{"inputTokens":2000,"outputTokens":500,"totalTokens":17500,"elapsedMs":1438,"timeToFirstTokenMs":1299}}');
INSERT INTO "messages" VALUES(26,'msg_5f1871cd-9153-42d4-88a9-6038eb70e59b','20261226_1','user','[{"type":"text","text":"turn 4 (after load)"}]',1798320556,'2026-12-26 21:29:16',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(27,'msg_d824413e-4d1b-436d-93e9-d7ad644f92a6','20261226_1','user','[{"type":"text","text":"<turn-context>text"}]',1798320556,'2026-12-26 21:29:16',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(28,'bfa74262-3719-4292-8d73-ea6ed851d973','20261226_1','assistant','[{"type":"text","text":"Mock reply 2.","annotations":{"priority":0.0}}]',1798320558,'2026-12-26 21:29:18',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"claude-acp","requestedModel":"haiku","providerSessionId":"38b4f17e-61d5-43f7-bd95-6a0a9158b342"},"usage":{"inputTokens":4000,"outputTokens":600,"totalTokens":19600,"elapsedMs":1299,"timeToFirstTokenMs":1192}}');
INSERT INTO "messages" VALUES(29,'msg_5e8545ec-28dd-4b64-b85e-310cf9717c0a','20261226_1','user','[{"type":"text","text":"turn 5 (after close and load)"}]',1798320567,'2026-12-26 21:29:27',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(30,'msg_6b09a5fc-e4e4-4dd9-ba08-d07e99c80313','20261226_1','user','[{"type":"text","text":"<turn-context>text"}]',1798320567,'2026-12-26 21:29:27',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(31,'e56137f9-6023-4ba0-a16f-99d8f5ef40ac','20261226_1','assistant','[{"type":"text","text":"Mock reply 5.","annotations":{"priority":0.0}}]',1798320569,'2026-12-26 21:29:29',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"claude-acp","requestedModel":"haiku","providerSessionId":"38b4f17e-61d5-43f7-bd95-6a0a9158b342"},"usage":{"inputTokens":1000,"outputTokens":650,"totalTokens":20650,"elapsedMs":1191,"timeToFirstTokenMs":1119}}');
CREATE TABLE schema_version (
                version INTEGER PRIMARY KEY,
                applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP
            );
INSERT INTO "schema_version" VALUES(16,'2026-12-26 21:28:30');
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
INSERT INTO "sessions" VALUES('20261226_1','New Chat','',0,'acp','/scratch/work','2026-12-26 21:28:30','2026-12-26 21:29:29','{"enabled_extensions.v0":{}}',20650,1000,650,NULL,NULL,91250,33500,2250,0,0,NULL,NULL,NULL,NULL,'claude-acp','{"model_name":"haiku","temperature":null,"max_tokens":null,"toolshim":false,"toolshim_model":null}','approve',NULL,NULL,NULL);
INSERT INTO "sessions" VALUES('20261226_2','New Chat (copy)','',0,'acp','/scratch/work','2026-12-26 21:28:53','2026-12-26 21:29:03','{"enabled_extensions.v0":{}}',17500,2000,500,NULL,NULL,17500,2000,500,0,0,NULL,NULL,NULL,NULL,'claude-acp','{"model_name":"haiku","temperature":null,"max_tokens":null,"toolshim":false,"toolshim_model":null}','approve',NULL,NULL,NULL);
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
INSERT INTO "usage_ledger" VALUES(1,'20261226_1',1798320518,'default',8000,100,10100,NULL,NULL,NULL,NULL,0);
INSERT INTO "usage_ledger" VALUES(2,'20261226_1',1798320520,'default',5500,500,25500,NULL,NULL,NULL,NULL,0);
INSERT INTO "usage_ledger" VALUES(3,'20261226_1',1798320532,'haiku',15000,400,15400,NULL,NULL,NULL,NULL,0);
INSERT INTO "usage_ledger" VALUES(4,'20261226_2',1798320542,'haiku',2000,500,17500,NULL,NULL,NULL,NULL,0);
INSERT INTO "usage_ledger" VALUES(5,'20261226_1',1798320558,'haiku',4000,600,19600,NULL,NULL,NULL,NULL,0);
INSERT INTO "usage_ledger" VALUES(6,'20261226_1',1798320569,'haiku',1000,650,20650,NULL,NULL,NULL,NULL,0);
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
INSERT INTO "sqlite_sequence" VALUES('usage_ledger',6);
COMMIT;
