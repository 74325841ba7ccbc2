PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE calls (
    at   INTEGER NOT NULL, -- seconds since 1970
    call TEXT NOT NULL     -- JSON
) STRICT;
INSERT INTO "calls" VALUES(1798277420,'{"agent":"scripted","role":"builder","millis":21,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}');
INSERT INTO "calls" VALUES(1798277420,'{"agent":"scripted","role":"fixer","millis":17,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}');
INSERT INTO "calls" VALUES(1798277420,'{"agent":"scripted","role":"auditor","millis":19,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}');
INSERT INTO "calls" VALUES(1798277420,'{"agent":"scripted","role":"researcher","millis":20,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}');
INSERT INTO "calls" VALUES(1798277420,'{"agent":"scripted","role":"planner","millis":19,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}');
INSERT INTO "calls" VALUES(1798277422,'{"agent":"scripted","role":"planner","millis":19,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}');
CREATE TABLE events (
    run   TEXT NOT NULL REFERENCES runs (id),
    seq   INTEGER NOT NULL,
    entry TEXT NOT NULL, -- JSON
    PRIMARY KEY (run, seq)
) STRICT;
INSERT INTO "events" VALUES('20261226-o4tqi',1,'{"at":"2026-12-26T09:30:20.226456523Z","source":"input","event":"started","origin":{"id":"20261226-o4tqi","project":"","plan":"docs/plans/calc.md","commits_plan":true,"branch":"planproof/calc","base":{"commit":"4668484dbd773bb25964fc95243d1400c1bae43b","tree":"cb7137dfac9fef22e685a66dd8d11127c340ed8c"},"base_branch":"main"},"terms":{"plan":{"title":"Arithmetic","context":"Teach calc more.","risks":[],"slices":[{"id":"1","title":"Add sub","line":5,"text":"### Slice 1: Add sub\n**Files:**\n- Modify: `calc.sh`\n\n**Acceptance:**\n- `sh -c ''. ./calc.sh; test $(sub 6 3) = 3''` exits 0\n- sub takes two numbers","done":false,"optional":false,"purpose":"build","files":[{"path":"calc.sh","action":"modify","line":7,"implied":false,"shared":false}],"criteria":[{"id":"1","text":"`sh -c ''. ./calc.sh; test $(sub 6 3) = 3''` exits 0","line":10,"command":"sh -c ''. ./calc.sh; test $(sub 6 3) = 3''","inferred":false,"judged":false,"manual":false,"standing":"due"},{"id":"2","text":"sub takes two numbers","line":11,"command":null,"inferred":false,"judged":true,"manual":false,"standing":"due"}],"depends_on":[],"joins":[],"parts":[],"left_out":[],"closes":false}],"files":[],"checks":[],"criteria":[],"documents":[]},"text":"# Plan: Arithmetic\n\nTeach calc more.\n\n### Slice 1: Add sub\n**Files:**\n- Modify: `calc.sh`\n\n**Acceptance:**\n- `sh -c ''. ./calc.sh; test $(sub 6 3) = 3''` exits 0\n- sub takes two numbers\n\n","encoding":"utf8","choices":{"optional":false,"wanted":[],"joins":[]},"settings":"a9a82eb06c50c0efe1bce0027ef6a54a594a9f490fa334b236577a0c16eb71e5","agents":"scripted builds and fixes, scripted audits","checks":["sh test.sh"],"has_auditor":true,"audit":{"pass_grade":90,"max_fix_rounds":3},"policy":{"files_created":3,"files_modified":1,"files_deleted":1,"auto_approve":["*.md","*.test.ts","*.spec.ts"],"require_approval":["*migrations*","*migrate/*","*alembic/*","*schema*","*.sql","*.prisma","Cargo.toml","package.json","pnpm-workspace.yaml","deno.json","pyproject.toml","Pipfile","requirements.in","go.mod","build.gradle","build.gradle.kts","Gemfile","composer.json","mix.exs","pubspec.yaml","Package.swift","flake.nix","requirements*.txt","setup.py","setup.cfg","pom.xml","*.csproj","*.gemspec","tsconfig*.json","*.config.*","config.{json,toml,yaml,yml,ini}","config/*","settings.py","application*.{properties,yaml,yml}",".env",".env.*",".npmrc",".cargo/*",".gitmodules",".pre-commit-config.yaml",".husky/*",".githooks/*","Dockerfile*","*compose*.{yaml,yml}",".github/workflows/*",".gitlab-ci.yml",".circleci/*","Jenkinsfile","*.{tf,tfvars}","{deploy,deployment,deployments,helm,k8s,kubernetes}/*","deploy.*","{Procfile,fly.toml,netlify.toml,vercel.json,wrangler.toml,serverless.yml}","{AGENTS,CLAUDE,GEMINI,SKILL}.md","{.claude,.codex,.cursor,.gemini,.agents,.planproof}/*","{.cursorrules,.mcp.json,opencode.json,copilot-instructions.md}","prompts/*","*.prompt.md","planproof.toml"]},"approval":"granted","jobs":1}}');
INSERT INTO "events" VALUES('20261226-o4tqi',2,'{"at":"2026-12-26T09:30:20.226456523Z","source":"decision","event":"issued","action":{"id":1,"parent":"4668484dbd773bb25964fc95243d1400c1bae43b","task":{"kind":"prepare"}}}');
INSERT INTO "events" VALUES('20261226-o4tqi',3,'{"at":"2026-12-26T09:30:20.285981444Z","source":"input","event":"finished","action":1,"outcome":{"kind":"prepared","checks":[{"command":"sh test.sh","status":"passed","ending":"exited with 0","millis":15,"flaky":false,"output":"","rewrote":[],"tests":null,"crashed":false,"output_is_cut":false}]}}');
INSERT INTO "events" VALUES('20261226-o4tqi',4,'{"at":"2026-12-26T09:30:20.285981444Z","source":"decision","event":"opened","slice":"1","closes":false}');
INSERT INTO "events" VALUES('20261226-o4tqi',5,'{"at":"2026-12-26T09:30:20.285981444Z","source":"decision","event":"issued","action":{"id":2,"parent":"4668484dbd773bb25964fc95243d1400c1bae43b","task":{"kind":"probe","slice":"1"}}}');
INSERT INTO "events" VALUES('20261226-o4tqi',6,'{"at":"2026-12-26T09:30:20.348145833Z","source":"input","event":"finished","action":2,"outcome":{"kind":"probed","checks":[{"command":"sh -c ''. ./calc.sh; test $(sub 6 3) = 3''","status":"failed","ending":"exited with 2","millis":42,"flaky":false,"output":"sh: 1: sub: not found\nsh: 1: test: =: unexpected operator","rewrote":[],"tests":null,"crashed":false,"output_is_cut":false}]}}');
INSERT INTO "events" VALUES('20261226-o4tqi',7,'{"at":"2026-12-26T09:30:20.348145833Z","source":"decision","event":"issued","action":{"id":3,"parent":"4668484dbd773bb25964fc95243d1400c1bae43b","task":{"kind":"build","slice":"1","role":"builder","from":null}}}');
INSERT INTO "events" VALUES('20261226-o4tqi',8,'{"at":"2026-12-26T09:30:20.423792192Z","source":"input","event":"finished","action":3,"outcome":{"kind":"built","work":{"commit":"bd4b7a048b4771a2f1678cb18c3174362bd47aab","tree":"eff06c2bbb64d96e5a3c22cf04d1b8fc99e076f4"},"reply":{"kind":"done"},"call":{"agent":"scripted","role":"builder","millis":21,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}}}');
INSERT INTO "events" VALUES('20261226-o4tqi',9,'{"at":"2026-12-26T09:30:20.423792192Z","source":"decision","event":"issued","action":{"id":4,"parent":"4668484dbd773bb25964fc95243d1400c1bae43b","task":{"kind":"inspect","slice":"1","work":{"commit":"bd4b7a048b4771a2f1678cb18c3174362bd47aab","tree":"eff06c2bbb64d96e5a3c22cf04d1b8fc99e076f4"}}}}');
INSERT INTO "events" VALUES('20261226-o4tqi',10,'{"at":"2026-12-26T09:30:20.486299019Z","source":"input","event":"finished","action":4,"outcome":{"kind":"inspected","inspection":{"candidate":{"commit":"bd4b7a048b4771a2f1678cb18c3174362bd47aab","tree":"eff06c2bbb64d96e5a3c22cf04d1b8fc99e076f4"},"changes":[{"path":"calc.sh","action":"modify","added":1,"removed":0,"moved":false}],"checks":[{"command":"sh -c ''. ./calc.sh; test $(sub 6 3) = 3''","status":"failed","ending":"exited with 1","millis":15,"flaky":false,"output":"","rewrote":[],"tests":null,"crashed":false,"output_is_cut":false}],"findings":[{"reason":"check-failed","summary":"`sh -c ''. ./calc.sh; test $(sub 6 3) = 3''` exited with 1","detail":"","subject":"sh -c ''. ./calc.sh; test $(sub 6 3) = 3''","place":null}],"remarks":{"concessions":[],"concerns":[],"waived":[],"on_old_code":[],"idle_tests":[],"owed":[],"excused":[],"notes":[]}}}}');
INSERT INTO "events" VALUES('20261226-o4tqi',11,'{"at":"2026-12-26T09:30:20.486299019Z","source":"decision","event":"judged","slice":"1","verdict":{"kind":"refused","findings":[{"reason":"check-failed","summary":"`sh -c ''. ./calc.sh; test $(sub 6 3) = 3''` exited with 1","detail":"","subject":"sh -c ''. ./calc.sh; test $(sub 6 3) = 3''","place":null}]}}');
INSERT INTO "events" VALUES('20261226-o4tqi',12,'{"at":"2026-12-26T09:30:20.486299019Z","source":"decision","event":"issued","action":{"id":5,"parent":"4668484dbd773bb25964fc95243d1400c1bae43b","task":{"kind":"build","slice":"1","role":"fixer","from":"bd4b7a048b4771a2f1678cb18c3174362bd47aab"}}}');
INSERT INTO "events" VALUES('20261226-o4tqi',13,'{"at":"2026-12-26T09:30:20.542639751Z","source":"input","event":"finished","action":5,"outcome":{"kind":"built","work":{"commit":"ff03017b5f2575da67582fb04205a8f25e2eadf9","tree":"1dccd0021744f814cedfa63793c57a50d550e100"},"reply":{"kind":"done"},"call":{"agent":"scripted","role":"fixer","millis":17,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}}}');
INSERT INTO "events" VALUES('20261226-o4tqi',14,'{"at":"2026-12-26T09:30:20.542639751Z","source":"decision","event":"issued","action":{"id":6,"parent":"4668484dbd773bb25964fc95243d1400c1bae43b","task":{"kind":"inspect","slice":"1","work":{"commit":"ff03017b5f2575da67582fb04205a8f25e2eadf9","tree":"1dccd0021744f814cedfa63793c57a50d550e100"}}}}');
INSERT INTO "events" VALUES('20261226-o4tqi',15,'{"at":"2026-12-26T09:30:20.604841106Z","source":"input","event":"finished","action":6,"outcome":{"kind":"inspected","inspection":{"candidate":{"commit":"ff03017b5f2575da67582fb04205a8f25e2eadf9","tree":"1dccd0021744f814cedfa63793c57a50d550e100"},"changes":[{"path":"calc.sh","action":"modify","added":2,"removed":0,"moved":false}],"checks":[{"command":"sh -c ''. ./calc.sh; test $(sub 6 3) = 3''","status":"passed","ending":"exited with 0","millis":15,"flaky":false,"output":"","rewrote":[],"tests":null,"crashed":false,"output_is_cut":false},{"command":"sh test.sh","status":"passed","ending":"exited with 0","millis":15,"flaky":false,"output":"","rewrote":[],"tests":null,"crashed":false,"output_is_cut":false}],"findings":[],"remarks":{"concessions":[],"concerns":[],"waived":[],"on_old_code":[],"idle_tests":[],"owed":[],"excused":[],"notes":[]}}}}');
INSERT INTO "events" VALUES('20261226-o4tqi',16,'{"at":"2026-12-26T09:30:20.604841106Z","source":"decision","event":"issued","action":{"id":7,"parent":"4668484dbd773bb25964fc95243d1400c1bae43b","task":{"kind":"audit","slice":"1","candidate":"ff03017b5f2575da67582fb04205a8f25e2eadf9"}}}');
INSERT INTO "events" VALUES('20261226-o4tqi',17,'{"at":"2026-12-26T09:30:20.644830944Z","source":"input","event":"finished","action":7,"outcome":{"kind":"audited","audit":{"call":{"agent":"scripted","role":"auditor","millis":19,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}},"result":{"Ok":{"answers":[{"id":"2","met":true,"reason":"","evidence":[{"path":"calc.sh","line":2,"end_line":2,"quote":"sub()","at":"candidate","changed":true}]}],"deductions":[],"blockers":[]}}}}}');
INSERT INTO "events" VALUES('20261226-o4tqi',18,'{"at":"2026-12-26T09:30:20.644830944Z","source":"decision","event":"judged","slice":"1","verdict":{"kind":"proven","proof":"commands","grade":100}}');
INSERT INTO "events" VALUES('20261226-o4tqi',19,'{"at":"2026-12-26T09:30:20.644830944Z","source":"decision","event":"issued","action":{"id":8,"parent":"4668484dbd773bb25964fc95243d1400c1bae43b","task":{"kind":"commit","slice":"1","tree":"1dccd0021744f814cedfa63793c57a50d550e100"}}}');
INSERT INTO "events" VALUES('20261226-o4tqi',20,'{"at":"2026-12-26T09:30:20.663659664Z","source":"input","event":"finished","action":8,"outcome":{"kind":"committed","commit":"10bfb901659445b687262797f25059279e56d858"}}');
CREATE TABLE journal (id TEXT NOT NULL) STRICT;
INSERT INTO "journal" VALUES('38d5e0f88f0d203c');
CREATE TABLE moves (
    backlog TEXT NOT NULL, -- its path in the repository
    item    TEXT NOT NULL,
    move    TEXT NOT NULL  -- JSON
) STRICT;
INSERT INTO "moves" VALUES('docs/BACKLOG.md','BACKLOG-001','{"from":null,"to":"INTAKE","by":"Test <test@example.invalid>","why":"it was handed in to be planned","at":"2026-12-26T09:30:20.740538713Z"}');
INSERT INTO "moves" VALUES('docs/BACKLOG.md','BACKLOG-001','{"from":"INTAKE","to":"RESEARCH","by":"Test <test@example.invalid>","why":"it is being researched","at":"2026-12-26T09:30:20.76565816Z"}');
INSERT INTO "moves" VALUES('docs/BACKLOG.md','BACKLOG-001','{"from":"RESEARCH","to":"PLANNING","by":"Test <test@example.invalid>","why":"its plan is being written","at":"2026-12-26T09:30:20.851347929Z"}');
INSERT INTO "moves" VALUES('docs/BACKLOG.md','BACKLOG-001','{"from":"PLANNING","to":"TASKING","by":"Test <test@example.invalid>","why":"its plan was approved","at":"2026-12-26T09:30:24.386618576Z"}');
CREATE TABLE records (path TEXT PRIMARY KEY) STRICT;
INSERT INTO "records" VALUES('docs/BACKLOG.md');
INSERT INTO "records" VALUES('docs/plans/BACKLOG-001/research-report.md');
INSERT INTO "records" VALUES('docs/plans/PLAN-BACKLOG-001.md');
INSERT INTO "records" VALUES('docs/decisions/DECISIONS_2026-12-26T09-30-20Z.md');
CREATE TABLE reviews (
    plan   TEXT NOT NULL,
    review TEXT NOT NULL -- JSON
) STRICT;
INSERT INTO "reviews" VALUES('docs/plans/calc.md','{"approved":true,"digest":"764394c251f597e8af6b583d53796ce490253a8990d8e4d4b2b81e17bb82aa79","done":[],"by":"Test <test@example.invalid>","note":"","at":"2026-12-26T09:30:20.196432625Z"}');
INSERT INTO "reviews" VALUES('docs/plans/PLAN-BACKLOG-001.md','{"approved":true,"digest":"4073f83ab5eb636f24d2314d43991156b9cb18ad66fbc4dc4fadb1e4474927f1","done":[],"by":"Test <test@example.invalid>","note":"","at":"2026-12-26T09:30:24.406813201Z"}');
CREATE TABLE runs (
    id      TEXT PRIMARY KEY,
    plan    TEXT NOT NULL,   -- its path in the repository
    branch  TEXT NOT NULL,
    touched INTEGER NOT NULL -- highest for the run that was last worked on
) STRICT;
INSERT INTO "runs" VALUES('20261226-o4tqi','docs/plans/calc.md','planproof/calc',9);
CREATE INDEX runs_by_plan ON runs (plan);
CREATE INDEX runs_by_touch ON runs (touched);
CREATE INDEX reviews_by_plan ON reviews (plan);
CREATE INDEX moves_by_item ON moves (backlog, item);
CREATE INDEX calls_by_time ON calls (at);
COMMIT;
