PRAGMA foreign_keys = OFF;
BEGIN TRANSACTION;
CREATE TABLE calls (
    at   INTEGER NOT NULL, -- seconds since 1970
    call TEXT NOT NULL     -- JSON
) STRICT;
INSERT INTO "calls" VALUES(1798559477,'{"agent":"a","role":"builder","millis":3,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}');
CREATE TABLE events (
    run   TEXT NOT NULL REFERENCES runs (id),
    seq   INTEGER NOT NULL,
    entry TEXT NOT NULL, -- JSON
    PRIMARY KEY (run, seq)
) STRICT;
INSERT INTO "events" VALUES('20261229-ey8p9',1,'{"at":"2026-12-29T15:51:17.184311261Z","source":"input","event":"started","origin":{"id":"20261229-ey8p9","project":"","plan":"plan.md","commits_plan":true,"branch":"planproof/sample","base":{"commit":"348d4f30099460c477ccb1b8ee3dd52c88953f9c","tree":"c278a0da96a37931922e7652a3dd5161f8f7aa02"},"base_branch":"side"},"terms":{"plan":{"title":"Sample","context":"","risks":[],"slices":[{"id":"1","title":"Make it","line":3,"text":"### Slice 1: Make it\n**Acceptance:**\n- `test -e made` exits 0","done":false,"optional":false,"purpose":"build","files":[],"criteria":[{"id":"1","text":"`test -e made` exits 0","line":5,"command":"test -e made","inferred":false,"judged":false,"manual":false,"standing":"due"}],"depends_on":[],"joins":[],"parts":[],"left_out":[],"closes":false}],"files":[],"checks":[],"criteria":[],"documents":[]},"text":"# Sample\n\n### Slice 1: Make it\n**Acceptance:**\n- `test -e made` exits 0\n","encoding":"utf8","choices":{"optional":false,"wanted":[],"joins":[]},"settings":"58fc158c30ab9e7ea365e79c74e397eeb5333372e4b4d4c507f709a388155fcd","agents":"a builds and fixes, nobody audits","checks":[],"has_auditor":false,"audit":{"pass_grade":90,"max_fix_rounds":3},"policy":{"files_created":3,"files_modified":5,"files_deleted":1,"auto_approve":["*.md","*.test.ts","*.spec.ts"],"require_approval":["*migrations*","*migrate/*","*alembic/*","*schema*","*.sql","*.prisma","Cargo.toml","package.json","pnpm-workspace.yaml","deno.json","pyproject.toml","Pipfile","requirements.in","go.mod","build.gradle","build.gradle.kts","Gemfile","composer.json","mix.exs","pubspec.yaml","Package.swift","flake.nix","requirements*.txt","setup.py","setup.cfg","pom.xml","*.csproj","*.gemspec","tsconfig*.json","*.config.*","config.{json,toml,yaml,yml,ini}","config/*","settings.py","application*.{properties,yaml,yml}",".env",".env.*",".npmrc",".cargo/*",".gitmodules",".pre-commit-config.yaml",".husky/*",".githooks/*","Dockerfile*","*compose*.{yaml,yml}",".github/workflows/*",".gitlab-ci.yml",".circleci/*","Jenkinsfile","*.{tf,tfvars}","{deploy,deployment,deployments,helm,k8s,kubernetes}/*","deploy.*","{Procfile,fly.toml,netlify.toml,vercel.json,wrangler.toml,serverless.yml}","{AGENTS,CLAUDE,GEMINI,SKILL}.md","{.claude,.codex,.cursor,.gemini,.agents,.planproof}/*","{.cursorrules,.mcp.json,opencode.json,copilot-instructions.md}","prompts/*","*.prompt.md","planproof.toml"]},"approval":"granted","jobs":1}}');
INSERT INTO "events" VALUES('20261229-ey8p9',2,'{"at":"2026-12-29T15:51:17.184311261Z","source":"decision","event":"issued","action":{"id":1,"parent":"348d4f30099460c477ccb1b8ee3dd52c88953f9c","task":{"kind":"prepare"}}}');
INSERT INTO "events" VALUES('20261229-ey8p9',3,'{"at":"2026-12-29T15:51:17.207530684Z","source":"input","event":"finished","action":1,"outcome":{"kind":"prepared","checks":[]}}');
INSERT INTO "events" VALUES('20261229-ey8p9',4,'{"at":"2026-12-29T15:51:17.207530684Z","source":"decision","event":"opened","slice":"1","closes":false}');
INSERT INTO "events" VALUES('20261229-ey8p9',5,'{"at":"2026-12-29T15:51:17.207530684Z","source":"decision","event":"issued","action":{"id":2,"parent":"348d4f30099460c477ccb1b8ee3dd52c88953f9c","task":{"kind":"probe","slice":"1"}}}');
INSERT INTO "events" VALUES('20261229-ey8p9',6,'{"at":"2026-12-29T15:51:17.227720683Z","source":"input","event":"finished","action":2,"outcome":{"kind":"probed","checks":[{"command":"test -e made","status":"failed","ending":"exited with 1","millis":6,"flaky":false,"output":"","rewrote":[],"tests":null,"crashed":false,"output_is_cut":false}]}}');
INSERT INTO "events" VALUES('20261229-ey8p9',7,'{"at":"2026-12-29T15:51:17.227720683Z","source":"decision","event":"issued","action":{"id":3,"parent":"348d4f30099460c477ccb1b8ee3dd52c88953f9c","task":{"kind":"build","slice":"1","role":"builder","from":null}}}');
INSERT INTO "events" VALUES('20261229-ey8p9',8,'{"at":"2026-12-29T15:51:17.257775565Z","source":"input","event":"finished","action":3,"outcome":{"kind":"built","work":{"commit":"f16ee710a87503bc502b879b8c13801abe8795d6","tree":"fb862b7c069afa525450b84e3344030fd479d9fd"},"reply":{"kind":"done"},"call":{"agent":"a","role":"builder","millis":3,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}}}');
INSERT INTO "events" VALUES('20261229-ey8p9',9,'{"at":"2026-12-29T15:51:17.257775565Z","source":"decision","event":"issued","action":{"id":4,"parent":"348d4f30099460c477ccb1b8ee3dd52c88953f9c","task":{"kind":"inspect","slice":"1","work":{"commit":"f16ee710a87503bc502b879b8c13801abe8795d6","tree":"fb862b7c069afa525450b84e3344030fd479d9fd"}}}}');
INSERT INTO "events" VALUES('20261229-ey8p9',10,'{"at":"2026-12-29T15:51:17.274251509Z","source":"input","event":"finished","action":4,"outcome":{"kind":"inspected","inspection":{"candidate":{"commit":"f16ee710a87503bc502b879b8c13801abe8795d6","tree":"fb862b7c069afa525450b84e3344030fd479d9fd"},"changes":[{"path":"made","action":"create","added":0,"removed":0,"moved":false}],"checks":[{"command":"test -e made","status":"passed","ending":"exited with 0","millis":1,"flaky":false,"output":"","rewrote":[],"tests":null,"crashed":false,"output_is_cut":false}],"findings":[],"remarks":{"concessions":[],"concerns":[],"waived":[],"on_old_code":[],"idle_tests":[],"owed":[],"excused":[],"notes":[]}}}}');
INSERT INTO "events" VALUES('20261229-ey8p9',11,'{"at":"2026-12-29T15:51:17.274251509Z","source":"decision","event":"judged","slice":"1","verdict":{"kind":"proven","proof":"commands","grade":null}}');
INSERT INTO "events" VALUES('20261229-ey8p9',12,'{"at":"2026-12-29T15:51:17.274251509Z","source":"decision","event":"issued","action":{"id":5,"parent":"348d4f30099460c477ccb1b8ee3dd52c88953f9c","task":{"kind":"commit","slice":"1","tree":"fb862b7c069afa525450b84e3344030fd479d9fd"}}}');
INSERT INTO "events" VALUES('20261229-ey8p9',13,'{"at":"2026-12-29T15:51:17.287339979Z","source":"input","event":"finished","action":5,"outcome":{"kind":"committed","commit":"9dbdb8b068e25e95ad79ab433b8d8f72ba08a0af"}}');
INSERT INTO "events" VALUES('20261229-ey8p9',14,'{"at":"2026-12-29T15:51:17.496477723Z","source":"input","event":"ended","ending":{"kind":"landed","onto":"side","commit":"05707b521899d60a414055d558591ff54a0501b5","with_additions":{"from":"348d4f30099460c477ccb1b8ee3dd52c88953f9c","to":"05707b521899d60a414055d558591ff54a0501b5"}}}');
CREATE TABLE item_numbers (
    backlog TEXT NOT NULL,
    number  INTEGER NOT NULL,
    key     TEXT, -- of an item that was written by hand, until its id is in the file
    PRIMARY KEY (backlog, number)
) STRICT;
INSERT INTO "item_numbers" VALUES('docs/BACKLOG.md',1,NULL);
INSERT INTO "item_numbers" VALUES('docs/BACKLOG.md',2,'8888736e4f77d203852895888e5888daf497a60a078d843e7333b5936c863b41');
CREATE TABLE journal (id TEXT NOT NULL) STRICT;
INSERT INTO "journal" VALUES('eee857653e56a4e0');
CREATE TABLE moves (
    backlog TEXT NOT NULL, -- its path in the repository
    item    TEXT NOT NULL,
    move    TEXT NOT NULL  -- JSON
) STRICT;
INSERT INTO "moves" VALUES('docs/BACKLOG.md','BACKLOG-001','{"from":null,"to":"INTAKE","by":"Test <test@example.invalid>","why":"added","at":"2026-12-29T15:51:17.521821543Z"}');
CREATE TABLE records (path TEXT NOT NULL, work_tree TEXT, UNIQUE (path, work_tree)) STRICT;
INSERT INTO "records" VALUES('docs/BACKLOG.md','side');
CREATE TABLE reviews (
    plan   TEXT NOT NULL,
    review TEXT NOT NULL -- JSON
, work_tree TEXT) STRICT;
INSERT INTO "reviews" VALUES('plan.md','{"approved":true,"digest":"d8432ab28edb5f813129c0329bcc10a14eee0e7cdd3b9575fbd128948e347fa2","done":[],"by":"Test <test@example.invalid>","note":"","at":"2026-12-29T15:51:17.159909766Z"}','side');
CREATE TABLE runs (
    id      TEXT PRIMARY KEY,
    plan    TEXT NOT NULL,   -- its path in the repository
    branch  TEXT NOT NULL,
    touched INTEGER NOT NULL -- highest for the run that was last worked on
, work_tree TEXT) STRICT;
INSERT INTO "runs" VALUES('20261229-ey8p9','plan.md','planproof/sample',7,'side');
CREATE INDEX runs_by_plan ON runs (plan);
CREATE INDEX runs_by_touch ON runs (touched);
CREATE INDEX reviews_by_plan ON reviews (plan);
CREATE INDEX moves_by_item ON moves (backlog, item);
CREATE INDEX calls_by_time ON calls (at);
CREATE INDEX item_numbers_by_key ON item_numbers (backlog, key);
COMMIT;
PRAGMA user_version = 3;
