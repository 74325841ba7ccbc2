PRAGMA foreign_keys = OFF;
BEGIN TRANSACTION;
CREATE TABLE calls (
    at   INTEGER NOT NULL, -- seconds since 1970
    call TEXT NOT NULL     -- JSON
) STRICT;
INSERT INTO "calls" VALUES(1798585341,'{"agent":"s","role":"builder","millis":6,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}');
INSERT INTO "calls" VALUES(1798585341,'{"agent":"s","role":"builder","millis":4,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}');
CREATE TABLE events (
    run   TEXT NOT NULL REFERENCES runs (id),
    seq   INTEGER NOT NULL,
    entry TEXT NOT NULL, -- JSON
    PRIMARY KEY (run, seq)
) STRICT;
INSERT INTO "events" VALUES('20261229-us4hy',1,'{"at":"2026-12-29T23:02:21.668297558Z","source":"input","event":"started","origin":{"id":"20261229-us4hy","project":"","plan":"p.md","commits_plan":true,"branch":"planproof/p","base":{"commit":"16485311f3240cf2f39aeb47e050df284ea88dee","tree":"5c4dffb22415cade49507516733db7c31f4e1304"},"base_branch":"main"},"terms":{"plan":{"title":"Two files","context":"","risks":[],"slices":[{"id":"1","title":"Add b","line":3,"text":"### Slice 1: Add b\n**Acceptance:**\n- `test -e b` exits 0","done":false,"optional":false,"purpose":"build","files":[],"criteria":[{"id":"1","text":"`test -e b` exits 0","line":5,"command":"test -e b","inferred":false,"judged":false,"manual":false,"standing":"due"}],"depends_on":[],"joins":[],"parts":[],"left_out":[],"closes":false},{"id":"2","title":"Add c","line":7,"text":"### Slice 2: Add c\n**Acceptance:**\n- `test -e c` exits 0","done":false,"optional":false,"purpose":"build","files":[],"criteria":[{"id":"1","text":"`test -e c` exits 0","line":9,"command":"test -e c","inferred":false,"judged":false,"manual":false,"standing":"due"}],"depends_on":["1"],"joins":[],"parts":[],"left_out":[],"closes":false}],"files":[],"checks":[],"criteria":[],"documents":[]},"text":"# Plan: Two files\n\n### Slice 1: Add b\n**Acceptance:**\n- `test -e b` exits 0\n\n### Slice 2: Add c\n**Acceptance:**\n- `test -e c` exits 0\n","encoding":"utf8","choices":{"optional":false,"wanted":[],"joins":[]},"settings":"7a5792043ca775bc29aca8cb97ab144e508fe77561427370a28b0d92e814bcb2","agents":"s builds and fixes, nobody audits","checks":[],"has_auditor":false,"audit":{"pass_grade":90,"max_fix_rounds":3},"policy":{"files_created":3,"files_modified":5,"files_deleted":1,"auto_approve":["*.md","*.test.ts","*.spec.ts"],"require_approval":["*migrations*","*migrate/*","*alembic/*","*schema*","*.sql","*.prisma","Cargo.toml","package.json","pnpm-workspace.yaml","deno.json","pyproject.toml","Pipfile","requirements.in","go.mod","go.work","build.gradle","build.gradle.kts","Gemfile","*.gemspec","*.csproj","*.fsproj","*.vbproj","Directory.Packages.props","composer.json","mix.exs","pubspec.yaml","Package.swift","vcpkg.json","conanfile.txt","conanfile.py","flake.nix","requirements*.txt","setup.py","setup.cfg","pom.xml","tsconfig*.json","*.config.*","config.{json,toml,yaml,yml,ini}","config/*","settings.py","application*.{properties,yaml,yml}",".env",".env.*",".npmrc",".cargo/*",".gitmodules",".pre-commit-config.yaml",".husky/*",".githooks/*","Dockerfile*","*compose*.{yaml,yml}",".github/workflows/*",".gitlab-ci.yml",".circleci/*","Jenkinsfile","*.{tf,tfvars}","{deploy,deployment,deployments,helm,k8s,kubernetes}/*","deploy.*","{Procfile,fly.toml,netlify.toml,vercel.json,wrangler.toml,serverless.yml}","{AGENTS,CLAUDE,GEMINI,SKILL}.md","{.claude,.codex,.cursor,.gemini,.agents,.planproof}/*","{.cursorrules,.mcp.json,opencode.json,copilot-instructions.md}","prompts/*","*.prompt.md","planproof.toml"]},"approval":"not-needed","jobs":1,"on_wait":"continue"}}');
INSERT INTO "events" VALUES('20261229-us4hy',2,'{"at":"2026-12-29T23:02:21.668297558Z","source":"decision","event":"issued","action":{"id":1,"parent":"16485311f3240cf2f39aeb47e050df284ea88dee","task":{"kind":"prepare"}}}');
INSERT INTO "events" VALUES('20261229-us4hy',3,'{"at":"2026-12-29T23:02:21.695083744Z","source":"input","event":"finished","action":1,"outcome":{"kind":"prepared","checks":[]}}');
INSERT INTO "events" VALUES('20261229-us4hy',4,'{"at":"2026-12-29T23:02:21.695083744Z","source":"decision","event":"opened","slice":"1","closes":false}');
INSERT INTO "events" VALUES('20261229-us4hy',5,'{"at":"2026-12-29T23:02:21.695083744Z","source":"decision","event":"issued","action":{"id":2,"parent":"16485311f3240cf2f39aeb47e050df284ea88dee","task":{"kind":"probe","slice":"1"}}}');
INSERT INTO "events" VALUES('20261229-us4hy',6,'{"at":"2026-12-29T23:02:21.723547343Z","source":"input","event":"finished","action":2,"outcome":{"kind":"probed","checks":[{"command":"test -e b","status":"failed","ending":"exited with 1","millis":10,"flaky":false,"output":"","rewrote":[],"tests":null,"crashed":false,"output_is_cut":false,"problems":{"its output":1}}]}}');
INSERT INTO "events" VALUES('20261229-us4hy',7,'{"at":"2026-12-29T23:02:21.723547343Z","source":"decision","event":"issued","action":{"id":3,"parent":"16485311f3240cf2f39aeb47e050df284ea88dee","task":{"kind":"build","slice":"1","role":"builder","from":null}}}');
INSERT INTO "events" VALUES('20261229-us4hy',8,'{"at":"2026-12-29T23:02:21.763784358Z","source":"input","event":"finished","action":3,"outcome":{"kind":"built","work":{"commit":"3ca74d21640efd1d490e897f558c3f57da3c13b8","tree":"728c1ed8fc13b2838fdb4cef4fbd8e013389ae4e"},"reply":{"kind":"done"},"call":{"agent":"s","role":"builder","millis":6,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}},"claims":{"notes":["Nothing reads old."],"dispute":null}}}');
INSERT INTO "events" VALUES('20261229-us4hy',9,'{"at":"2026-12-29T23:02:21.763784358Z","source":"decision","event":"issued","action":{"id":4,"parent":"16485311f3240cf2f39aeb47e050df284ea88dee","task":{"kind":"inspect","slice":"1","work":{"commit":"3ca74d21640efd1d490e897f558c3f57da3c13b8","tree":"728c1ed8fc13b2838fdb4cef4fbd8e013389ae4e"}}}}');
INSERT INTO "events" VALUES('20261229-us4hy',10,'{"at":"2026-12-29T23:02:21.800374341Z","source":"input","event":"finished","action":4,"outcome":{"kind":"inspected","inspection":{"candidate":{"commit":"3ca74d21640efd1d490e897f558c3f57da3c13b8","tree":"728c1ed8fc13b2838fdb4cef4fbd8e013389ae4e"},"changes":[{"path":"b","action":"create","added":0,"removed":0,"moved":false},{"path":"old","action":"delete","added":0,"removed":1,"moved":false}],"checks":[{"command":"test -e b","status":"passed","ending":"exited with 0","millis":4,"flaky":false,"output":"","rewrote":[],"tests":null,"crashed":false,"output_is_cut":false}],"findings":[],"remarks":{"concessions":[],"concerns":[],"waived":[],"on_old_code":[],"idle_tests":[],"owed":[],"excused":[],"notes":[],"mutants":{"tried":0,"caught":0,"survivors":[]},"test_changes":[]}}}}');
INSERT INTO "events" VALUES('20261229-us4hy',11,'{"at":"2026-12-29T23:02:21.800374341Z","source":"decision","event":"judged","slice":"1","verdict":{"kind":"held","triggers":[{"rule":"count","action":"delete","limit":1,"paths":["old"]}]}}');
INSERT INTO "events" VALUES('20261229-us4hy',12,'{"at":"2026-12-29T23:02:21.800374341Z","source":"decision","event":"stacked","slice":"1"}');
INSERT INTO "events" VALUES('20261229-us4hy',13,'{"at":"2026-12-29T23:02:21.800374341Z","source":"decision","event":"opened","slice":"2","closes":false}');
INSERT INTO "events" VALUES('20261229-us4hy',14,'{"at":"2026-12-29T23:02:21.800374341Z","source":"decision","event":"issued","action":{"id":5,"parent":"3ca74d21640efd1d490e897f558c3f57da3c13b8","task":{"kind":"probe","slice":"2"}}}');
INSERT INTO "events" VALUES('20261229-us4hy',15,'{"at":"2026-12-29T23:02:21.825264189Z","source":"input","event":"finished","action":5,"outcome":{"kind":"probed","checks":[{"command":"test -e c","status":"failed","ending":"exited with 1","millis":5,"flaky":false,"output":"","rewrote":[],"tests":null,"crashed":false,"output_is_cut":false,"problems":{"its output":1}}]}}');
INSERT INTO "events" VALUES('20261229-us4hy',16,'{"at":"2026-12-29T23:02:21.825264189Z","source":"decision","event":"issued","action":{"id":6,"parent":"3ca74d21640efd1d490e897f558c3f57da3c13b8","task":{"kind":"build","slice":"2","role":"builder","from":null}}}');
INSERT INTO "events" VALUES('20261229-us4hy',17,'{"at":"2026-12-29T23:02:21.857033053Z","source":"input","event":"finished","action":6,"outcome":{"kind":"built","work":{"commit":"25a8c1bc7f928c3f05a43d390c80a954e78689d4","tree":"ae4d0428556885b6951c436cc25cd4063195fd1a"},"reply":{"kind":"done"},"call":{"agent":"s","role":"builder","millis":4,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}}}');
INSERT INTO "events" VALUES('20261229-us4hy',18,'{"at":"2026-12-29T23:02:21.857033053Z","source":"decision","event":"issued","action":{"id":7,"parent":"3ca74d21640efd1d490e897f558c3f57da3c13b8","task":{"kind":"inspect","slice":"2","work":{"commit":"25a8c1bc7f928c3f05a43d390c80a954e78689d4","tree":"ae4d0428556885b6951c436cc25cd4063195fd1a"}}}}');
INSERT INTO "events" VALUES('20261229-us4hy',19,'{"at":"2026-12-29T23:02:21.908351707Z","source":"input","event":"finished","action":7,"outcome":{"kind":"inspected","inspection":{"candidate":{"commit":"25a8c1bc7f928c3f05a43d390c80a954e78689d4","tree":"ae4d0428556885b6951c436cc25cd4063195fd1a"},"changes":[{"path":"c","action":"create","added":0,"removed":0,"moved":false}],"checks":[{"command":"test -e b","status":"passed","ending":"exited with 0","millis":7,"flaky":false,"output":"","rewrote":[],"tests":null,"crashed":false,"output_is_cut":false},{"command":"test -e c","status":"passed","ending":"exited with 0","millis":4,"flaky":false,"output":"","rewrote":[],"tests":null,"crashed":false,"output_is_cut":false}],"findings":[],"remarks":{"concessions":[],"concerns":[],"waived":[],"on_old_code":[],"idle_tests":[],"owed":[],"excused":[],"notes":[],"is_fresh":true,"mutants":{"tried":0,"caught":0,"survivors":[]},"test_changes":[]}}}}');
INSERT INTO "events" VALUES('20261229-us4hy',20,'{"at":"2026-12-29T23:02:21.908351707Z","source":"decision","event":"judged","slice":"2","verdict":{"kind":"proven","proof":"commands","grade":null}}');
INSERT INTO "events" VALUES('20261229-us4hy',21,'{"at":"2026-12-29T23:02:21.908351707Z","source":"decision","event":"stacked","slice":"2"}');
CREATE TABLE item_numbers (
    backlog TEXT NOT NULL,
    number  INTEGER NOT NULL,
    key     TEXT, -- of an item that was written by hand, until its id is in the file
    PRIMARY KEY (backlog, number)
) STRICT;
CREATE TABLE journal (id TEXT NOT NULL) STRICT;
INSERT INTO "journal" VALUES('dfe96d8637f6496c');
CREATE TABLE moves (
    backlog TEXT NOT NULL, -- its path in the repository
    item    TEXT NOT NULL,
    move    TEXT NOT NULL  -- JSON
) STRICT;
CREATE TABLE records (path TEXT NOT NULL, work_tree TEXT, UNIQUE (path, work_tree)) STRICT;
CREATE TABLE reviews (
    plan   TEXT NOT NULL,
    review TEXT NOT NULL -- JSON
, work_tree TEXT) STRICT;
CREATE TABLE runs (
    id      TEXT PRIMARY KEY,
    plan    TEXT NOT NULL,   -- its path in the repository
    branch  TEXT NOT NULL,
    touched INTEGER NOT NULL -- highest for the run that was last worked on
, work_tree TEXT) STRICT;
INSERT INTO "runs" VALUES('20261229-us4hy','p.md','planproof/p',8,'');
CREATE INDEX runs_by_plan ON runs (plan);
CREATE INDEX runs_by_touch ON runs (touched);
CREATE INDEX reviews_by_plan ON reviews (plan);
CREATE INDEX moves_by_item ON moves (backlog, item);
CREATE INDEX calls_by_time ON calls (at);
CREATE INDEX item_numbers_by_key ON item_numbers (backlog, key);
COMMIT;
PRAGMA user_version = 4;
