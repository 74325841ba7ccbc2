PRAGMA foreign_keys = OFF;
BEGIN TRANSACTION;
CREATE TABLE calls (
    at   INTEGER NOT NULL, -- seconds since 1970
    call TEXT NOT NULL     -- JSON
) STRICT;
INSERT INTO "calls" VALUES(1798593257,'{"agent":"s","role":"builder","millis":11,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}');
INSERT INTO "calls" VALUES(1798593257,'{"agent":"s","role":"tester","millis":5,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}');
INSERT INTO "calls" VALUES(1798593257,'{"agent":"s","role":"auditor","millis":2,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}');
INSERT INTO "calls" VALUES(1798593257,'{"agent":"s","role":"auditor","millis":3,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}');
INSERT INTO "calls" VALUES(1798593257,'{"agent":"s","role":"builder","millis":11,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}');
INSERT INTO "calls" VALUES(1798593258,'{"agent":"s","role":"fixer","millis":11,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}');
INSERT INTO "calls" VALUES(1798593258,'{"agent":"s","role":"auditor","millis":3,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}');
CREATE TABLE events (
    run   TEXT NOT NULL REFERENCES runs (id),
    seq   INTEGER NOT NULL,
    entry TEXT NOT NULL, -- JSON
    PRIMARY KEY (run, seq)
) STRICT;
INSERT INTO "events" VALUES('20261230-gdo9s',1,'{"at":"2026-12-30T01:14:17.44113303Z","source":"input","event":"started","origin":{"id":"20261230-gdo9s","project":"","plan":"plan.md","commits_plan":true,"branch":"planproof/repo","base":{"commit":"73aa295c36b56d8c24e8cea61f1d9af2b0b1f4ed","tree":"f228053ddabd9341556afd36ef61c1f83f215995"},"base_branch":"main"},"terms":{"plan":{"title":"repo","context":"","risks":[],"slices":[{"id":"1","title":"Add two","line":1,"text":"### Slice 1: Add two","done":false,"optional":false,"purpose":"build","files":[],"criteria":[],"depends_on":[],"joins":[],"parts":[],"left_out":[],"closes":false}],"files":[],"checks":[],"criteria":[],"documents":[]},"text":"### Slice 1: Add two\n","encoding":"utf8","choices":{"optional":false,"wanted":[],"joins":[]},"settings":"19e515a9a5e41bd3936cd0f1c872562a731972f382e604c07b28542450cad511","agents":"s builds and fixes, s tests, s audits","checks":[],"has_auditor":true,"has_tester":true,"final_review":true,"audit":{"pass_grade":90,"max_fix_rounds":3},"policy":{"files_created":3,"files_modified":5,"files_deleted":1,"auto_approve":["*.md","*.test.ts","*.spec.ts"],"require_approval":["*migrations*","*migrate/*","*alembic/*","*schema*","*.sql","*.prisma","Cargo.toml","package.json","pnpm-workspace.yaml","deno.json","pyproject.toml","Pipfile","requirements.in","go.mod","go.work","build.gradle","build.gradle.kts","Gemfile","*.gemspec","*.csproj","*.fsproj","*.vbproj","Directory.Packages.props","composer.json","mix.exs","pubspec.yaml","Package.swift","vcpkg.json","conanfile.txt","conanfile.py","flake.nix","requirements*.txt","setup.py","setup.cfg","pom.xml","tsconfig*.json","*.config.*","config.{json,toml,yaml,yml,ini}","config/*","settings.py","application*.{properties,yaml,yml}",".env",".env.*",".npmrc",".cargo/*",".gitmodules",".pre-commit-config.yaml",".husky/*",".githooks/*","Dockerfile*","*compose*.{yaml,yml}",".github/workflows/*",".gitlab-ci.yml",".circleci/*","Jenkinsfile","*.{tf,tfvars}","{deploy,deployment,deployments,helm,k8s,kubernetes}/*","deploy.*","{Procfile,fly.toml,netlify.toml,vercel.json,wrangler.toml,serverless.yml}","{AGENTS,CLAUDE,GEMINI,SKILL}.md","{.claude,.codex,.cursor,.gemini,.agents,.planproof}/*","{.cursorrules,.mcp.json,opencode.json,copilot-instructions.md}","prompts/*","*.prompt.md","planproof.toml"]},"approval":"granted","jobs":1,"flags":{"agent":null,"auditor":null,"tester":null,"thorough":true,"jobs":null,"accept_broken_checks":false},"on_wait":"continue"}}');
INSERT INTO "events" VALUES('20261230-gdo9s',2,'{"at":"2026-12-30T01:14:17.44113303Z","source":"decision","event":"issued","action":{"id":1,"parent":"73aa295c36b56d8c24e8cea61f1d9af2b0b1f4ed","task":{"kind":"prepare"}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',3,'{"at":"2026-12-30T01:14:17.48015173Z","source":"input","event":"finished","action":1,"outcome":{"kind":"prepared","checks":[]}}');
INSERT INTO "events" VALUES('20261230-gdo9s',4,'{"at":"2026-12-30T01:14:17.48015173Z","source":"decision","event":"opened","slice":"1","closes":false}');
INSERT INTO "events" VALUES('20261230-gdo9s',5,'{"at":"2026-12-30T01:14:17.48015173Z","source":"decision","event":"issued","action":{"id":2,"parent":"73aa295c36b56d8c24e8cea61f1d9af2b0b1f4ed","task":{"kind":"probe","slice":"1"}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',6,'{"at":"2026-12-30T01:14:17.482514989Z","source":"input","event":"finished","action":2,"outcome":{"kind":"probed","checks":[]}}');
INSERT INTO "events" VALUES('20261230-gdo9s',7,'{"at":"2026-12-30T01:14:17.482514989Z","source":"decision","event":"issued","action":{"id":3,"parent":"73aa295c36b56d8c24e8cea61f1d9af2b0b1f4ed","task":{"kind":"build","slice":"1","role":"builder","from":null}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',8,'{"at":"2026-12-30T01:14:17.523078703Z","source":"input","event":"finished","action":3,"outcome":{"kind":"built","work":{"commit":"4b044af8591077ae7a21b4d9ffd81b9857a88c93","tree":"519f85e63ad3418c4a62b04a0366d42f74098a96"},"reply":{"kind":"done"},"call":{"agent":"s","role":"builder","millis":11,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',9,'{"at":"2026-12-30T01:14:17.523078703Z","source":"decision","event":"issued","action":{"id":4,"parent":"73aa295c36b56d8c24e8cea61f1d9af2b0b1f4ed","task":{"kind":"inspect","slice":"1","work":{"commit":"4b044af8591077ae7a21b4d9ffd81b9857a88c93","tree":"519f85e63ad3418c4a62b04a0366d42f74098a96"}}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',10,'{"at":"2026-12-30T01:14:17.539079367Z","source":"input","event":"finished","action":4,"outcome":{"kind":"inspected","inspection":{"candidate":{"commit":"4b044af8591077ae7a21b4d9ffd81b9857a88c93","tree":"519f85e63ad3418c4a62b04a0366d42f74098a96"},"changes":[{"path":"a.sh","action":"modify","added":1,"removed":0,"moved":false}],"checks":[],"findings":[],"remarks":{"concessions":[],"concerns":[],"waived":[],"on_old_code":[],"idle_tests":[],"owed":[],"excused":[],"notes":[],"is_fresh":true,"mutants":{"tried":0,"caught":0,"survivors":[]},"test_changes":[]}}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',11,'{"at":"2026-12-30T01:14:17.539079367Z","source":"decision","event":"issued","action":{"id":5,"parent":"73aa295c36b56d8c24e8cea61f1d9af2b0b1f4ed","task":{"kind":"write-tests","slice":"1"}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',12,'{"at":"2026-12-30T01:14:17.569647082Z","source":"input","event":"finished","action":5,"outcome":{"kind":"tests-written","tester":{"call":{"agent":"s","role":"tester","millis":5,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}},"result":{"Ok":{"commit":"4960b6a8b089e2f5d89565f0a85d9e55a82dd2f5","files":["tests/t.sh"],"command":"sh tests/t.sh"}}}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',13,'{"at":"2026-12-30T01:14:17.569647082Z","source":"decision","event":"issued","action":{"id":6,"parent":"73aa295c36b56d8c24e8cea61f1d9af2b0b1f4ed","task":{"kind":"run-tests","slice":"1"}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',14,'{"at":"2026-12-30T01:14:17.626432532Z","source":"input","event":"finished","action":6,"outcome":{"kind":"tests-run","result":{"kind":"passed","run":{"command":"sh tests/t.sh","status":"passed","ending":"exited with 0","millis":8,"flaky":false,"output":"two","rewrote":[],"tests":null,"crashed":false,"output_is_cut":false}}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',15,'{"at":"2026-12-30T01:14:17.626432532Z","source":"decision","event":"issued","action":{"id":7,"parent":"73aa295c36b56d8c24e8cea61f1d9af2b0b1f4ed","task":{"kind":"audit","slice":"1","candidate":"4b044af8591077ae7a21b4d9ffd81b9857a88c93"}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',16,'{"at":"2026-12-30T01:14:17.644924465Z","source":"input","event":"finished","action":7,"outcome":{"kind":"audited","audit":{"call":{"agent":"s","role":"auditor","millis":2,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}},"result":{"Ok":{"answers":[{"id":"shown","met":true,"reason":"","evidence":[{"path":"a.sh","line":2,"end_line":2,"quote":"two","at":"candidate","changed":true}]}],"deductions":[],"blockers":[]}}}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',17,'{"at":"2026-12-30T01:14:17.644924465Z","source":"decision","event":"judged","slice":"1","verdict":{"kind":"proven","proof":"audit","grade":100}}');
INSERT INTO "events" VALUES('20261230-gdo9s',18,'{"at":"2026-12-30T01:14:17.644924465Z","source":"decision","event":"issued","action":{"id":8,"parent":"73aa295c36b56d8c24e8cea61f1d9af2b0b1f4ed","task":{"kind":"commit","slice":"1","tree":"519f85e63ad3418c4a62b04a0366d42f74098a96"}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',19,'{"at":"2026-12-30T01:14:17.665142595Z","source":"input","event":"finished","action":8,"outcome":{"kind":"committed","commit":"6d4c1b00b510c94653ec31f7c382252e51d3ced5"}}');
INSERT INTO "events" VALUES('20261230-gdo9s',20,'{"at":"2026-12-30T01:14:17.665142595Z","source":"decision","event":"review-added","addition":{"slice":{"id":"final","title":"Review the whole branch","line":0,"text":"All slices of the plan are built, and each has passed on its own. Together they must be one correct change that does what the plan asks.","done":false,"optional":false,"purpose":"final-review","files":[],"criteria":[],"depends_on":[],"joins":[],"parts":[],"left_out":[],"closes":false},"attachment":"","files":[],"merge":null,"feedback":[]}}');
INSERT INTO "events" VALUES('20261230-gdo9s',21,'{"at":"2026-12-30T01:14:17.665142595Z","source":"decision","event":"opened","slice":"final","closes":false}');
INSERT INTO "events" VALUES('20261230-gdo9s',22,'{"at":"2026-12-30T01:14:17.665142595Z","source":"decision","event":"issued","action":{"id":9,"parent":"6d4c1b00b510c94653ec31f7c382252e51d3ced5","task":{"kind":"probe","slice":"final"}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',23,'{"at":"2026-12-30T01:14:17.666325907Z","source":"input","event":"finished","action":9,"outcome":{"kind":"probed","checks":[]}}');
INSERT INTO "events" VALUES('20261230-gdo9s',24,'{"at":"2026-12-30T01:14:17.666325907Z","source":"decision","event":"issued","action":{"id":10,"parent":"6d4c1b00b510c94653ec31f7c382252e51d3ced5","task":{"kind":"adopt","slice":"final","work":"6d4c1b00b510c94653ec31f7c382252e51d3ced5"}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',25,'{"at":"2026-12-30T01:14:17.685775188Z","source":"input","event":"finished","action":10,"outcome":{"kind":"adopted","work":{"commit":"9fe01e6afdd18a7854e02c85b3098bbdd5cba7da","tree":"519f85e63ad3418c4a62b04a0366d42f74098a96"},"conflicts":[],"moved":[]}}');
INSERT INTO "events" VALUES('20261230-gdo9s',26,'{"at":"2026-12-30T01:14:17.685775188Z","source":"decision","event":"issued","action":{"id":11,"parent":"6d4c1b00b510c94653ec31f7c382252e51d3ced5","task":{"kind":"inspect","slice":"final","work":{"commit":"9fe01e6afdd18a7854e02c85b3098bbdd5cba7da","tree":"519f85e63ad3418c4a62b04a0366d42f74098a96"}}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',27,'{"at":"2026-12-30T01:14:17.686993032Z","source":"input","event":"finished","action":11,"outcome":{"kind":"inspected","inspection":{"candidate":{"commit":"9fe01e6afdd18a7854e02c85b3098bbdd5cba7da","tree":"519f85e63ad3418c4a62b04a0366d42f74098a96"},"changes":[],"checks":[],"findings":[],"remarks":{"concessions":[],"concerns":[],"waived":[],"on_old_code":[],"idle_tests":[],"owed":[],"excused":[],"notes":[],"is_fresh":true,"mutants":{"tried":0,"caught":0,"survivors":[]},"test_changes":[]}}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',28,'{"at":"2026-12-30T01:14:17.686993032Z","source":"decision","event":"issued","action":{"id":12,"parent":"6d4c1b00b510c94653ec31f7c382252e51d3ced5","task":{"kind":"audit","slice":"final","candidate":"9fe01e6afdd18a7854e02c85b3098bbdd5cba7da"}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',29,'{"at":"2026-12-30T01:14:17.697157913Z","source":"input","event":"finished","action":12,"outcome":{"kind":"audited","audit":{"call":{"agent":"s","role":"auditor","millis":3,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}},"result":{"Ok":{"answers":[{"id":"whole","met":true,"reason":"","evidence":[{"path":"a.sh","line":2,"end_line":2,"quote":"two","at":"candidate","changed":true}]}],"deductions":[],"blockers":[]}}}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',30,'{"at":"2026-12-30T01:14:17.697157913Z","source":"decision","event":"judged","slice":"final","verdict":{"kind":"proven","proof":"audit","grade":100}}');
INSERT INTO "events" VALUES('20261230-gdo9s',31,'{"at":"2026-12-30T01:14:17.697157913Z","source":"decision","event":"issued","action":{"id":13,"parent":"6d4c1b00b510c94653ec31f7c382252e51d3ced5","task":{"kind":"commit","slice":"final","tree":"519f85e63ad3418c4a62b04a0366d42f74098a96"}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',32,'{"at":"2026-12-30T01:14:17.698142381Z","source":"input","event":"finished","action":13,"outcome":{"kind":"committed","commit":"6d4c1b00b510c94653ec31f7c382252e51d3ced5"}}');
INSERT INTO "events" VALUES('20261230-gdo9s',33,'{"at":"2026-12-30T01:14:17.781800014Z","source":"input","event":"added","addition":{"slice":{"id":"followup-1","title":"Add four","line":0,"text":"Add four","done":false,"optional":false,"purpose":"follow-up","files":[],"criteria":[],"depends_on":[],"joins":[],"parts":[],"left_out":[],"closes":false},"attachment":"","files":[],"merge":null,"feedback":[]}}');
INSERT INTO "events" VALUES('20261230-gdo9s',34,'{"at":"2026-12-30T01:14:17.781800014Z","source":"input","event":"resumed","goal":null,"keeps_baseline":true}');
INSERT INTO "events" VALUES('20261230-gdo9s',35,'{"at":"2026-12-30T01:14:17.781800014Z","source":"decision","event":"opened","slice":"followup-1","closes":false}');
INSERT INTO "events" VALUES('20261230-gdo9s',36,'{"at":"2026-12-30T01:14:17.781800014Z","source":"decision","event":"issued","action":{"id":14,"parent":"6d4c1b00b510c94653ec31f7c382252e51d3ced5","task":{"kind":"probe","slice":"followup-1"}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',37,'{"at":"2026-12-30T01:14:17.787871495Z","source":"input","event":"finished","action":14,"outcome":{"kind":"probed","checks":[]}}');
INSERT INTO "events" VALUES('20261230-gdo9s',38,'{"at":"2026-12-30T01:14:17.787871495Z","source":"decision","event":"issued","action":{"id":15,"parent":"6d4c1b00b510c94653ec31f7c382252e51d3ced5","task":{"kind":"build","slice":"followup-1","role":"builder","from":null}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',39,'{"at":"2026-12-30T01:14:17.839490398Z","source":"input","event":"finished","action":15,"outcome":{"kind":"built","work":{"commit":"766bcfe8633589db7377496c95d14c2426d46b1a","tree":"519f85e63ad3418c4a62b04a0366d42f74098a96"},"reply":{"kind":"blocked","why":"No."},"call":{"agent":"s","role":"builder","millis":11,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',40,'{"at":"2026-12-30T01:14:17.839490398Z","source":"decision","event":"judged","slice":"followup-1","verdict":{"kind":"refused","findings":[{"reason":"agent-blocked","summary":"the builder cannot go on: No.","detail":"","subject":"","place":null}]}}');
INSERT INTO "events" VALUES('20261230-gdo9s',41,'{"at":"2026-12-30T01:14:17.839490398Z","source":"decision","event":"blocked","slice":"followup-1"}');
INSERT INTO "events" VALUES('20261230-gdo9s',42,'{"at":"2026-12-30T01:14:17.976100705Z","source":"input","event":"dropped","slice":"followup-1"}');
INSERT INTO "events" VALUES('20261230-gdo9s',43,'{"at":"2026-12-30T01:14:17.976100705Z","source":"input","event":"added","addition":{"slice":{"id":"sync-1","title":"Merge main","line":0,"text":"`main` has gained commits since the run began, and git has merged them with the run''s. The result must keep the behaviour and the tests of both sides. Change nothing else.\n\nThese files have conflicts. In each, the run''s side comes first:\n\n- `a.sh`","done":false,"optional":false,"purpose":"sync","files":[{"path":"a.sh","action":"modify","line":0,"implied":false,"shared":true}],"criteria":[],"depends_on":[],"joins":[],"parts":[],"left_out":[],"closes":false},"attachment":"","files":[],"merge":{"onto":"main","target":{"commit":"a9aa269954c326e4f758f81f546bd11869760eb7","tree":"9838d0ad566e5ce983bdcc25e190ec4f2ee0dc4b"},"merged":{"commit":"1c156c2b5aec725b69060a685bdf842c2866df0e","tree":"b5e542733b131475f3c9d2142a1de93521a3da27"},"conflicts":["a.sh"]},"feedback":[]}}');
INSERT INTO "events" VALUES('20261230-gdo9s',44,'{"at":"2026-12-30T01:14:17.976100705Z","source":"input","event":"resumed","goal":null}');
INSERT INTO "events" VALUES('20261230-gdo9s',45,'{"at":"2026-12-30T01:14:17.976100705Z","source":"decision","event":"opened","slice":"sync-1","closes":false}');
INSERT INTO "events" VALUES('20261230-gdo9s',46,'{"at":"2026-12-30T01:14:17.976100705Z","source":"decision","event":"issued","action":{"id":16,"parent":"1c156c2b5aec725b69060a685bdf842c2866df0e","task":{"kind":"probe","slice":"sync-1"}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',47,'{"at":"2026-12-30T01:14:17.986181041Z","source":"input","event":"finished","action":16,"outcome":{"kind":"probed","checks":[]}}');
INSERT INTO "events" VALUES('20261230-gdo9s',48,'{"at":"2026-12-30T01:14:17.986181041Z","source":"decision","event":"issued","action":{"id":17,"parent":"1c156c2b5aec725b69060a685bdf842c2866df0e","task":{"kind":"adopt","slice":"sync-1","work":"1c156c2b5aec725b69060a685bdf842c2866df0e"}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',49,'{"at":"2026-12-30T01:14:18.016405198Z","source":"input","event":"finished","action":17,"outcome":{"kind":"adopted","work":{"commit":"5432e123c0787e244f5190528c26f6c6b1c6ea03","tree":"b5e542733b131475f3c9d2142a1de93521a3da27"},"conflicts":["a.sh"],"moved":[]}}');
INSERT INTO "events" VALUES('20261230-gdo9s',50,'{"at":"2026-12-30T01:14:18.016405198Z","source":"decision","event":"judged","slice":"sync-1","verdict":{"kind":"refused","findings":[{"reason":"check-failed","summary":"the run conflicts with main in a.sh","detail":"Resolve the conflict markers in those files. A file without any is binary, or was deleted on one side.","subject":"","place":null}]}}');
INSERT INTO "events" VALUES('20261230-gdo9s',51,'{"at":"2026-12-30T01:14:18.016405198Z","source":"decision","event":"issued","action":{"id":18,"parent":"1c156c2b5aec725b69060a685bdf842c2866df0e","task":{"kind":"build","slice":"sync-1","role":"fixer","from":"5432e123c0787e244f5190528c26f6c6b1c6ea03"}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',52,'{"at":"2026-12-30T01:14:18.060131104Z","source":"input","event":"finished","action":18,"outcome":{"kind":"built","work":{"commit":"a607da84f101551173e870cccb83a80fff9b2113","tree":"5a5dac408c42fc91e68447ebcc2e5b1667bd2a9b"},"reply":{"kind":"done"},"call":{"agent":"s","role":"fixer","millis":11,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',53,'{"at":"2026-12-30T01:14:18.060131104Z","source":"decision","event":"issued","action":{"id":19,"parent":"1c156c2b5aec725b69060a685bdf842c2866df0e","task":{"kind":"inspect","slice":"sync-1","work":{"commit":"a607da84f101551173e870cccb83a80fff9b2113","tree":"5a5dac408c42fc91e68447ebcc2e5b1667bd2a9b"}}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',54,'{"at":"2026-12-30T01:14:18.074852068Z","source":"input","event":"finished","action":19,"outcome":{"kind":"inspected","inspection":{"candidate":{"commit":"a607da84f101551173e870cccb83a80fff9b2113","tree":"5a5dac408c42fc91e68447ebcc2e5b1667bd2a9b"},"changes":[{"path":"a.sh","action":"modify","added":0,"removed":3,"moved":false}],"checks":[],"findings":[],"remarks":{"concessions":[],"concerns":[],"waived":[],"on_old_code":[],"idle_tests":[],"owed":[],"excused":[],"notes":[],"is_fresh":true,"had_conflicts":true,"mutants":{"tried":0,"caught":0,"survivors":[]},"test_changes":[]}}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',55,'{"at":"2026-12-30T01:14:18.074852068Z","source":"decision","event":"issued","action":{"id":20,"parent":"1c156c2b5aec725b69060a685bdf842c2866df0e","task":{"kind":"audit","slice":"sync-1","candidate":"a607da84f101551173e870cccb83a80fff9b2113"}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',56,'{"at":"2026-12-30T01:14:18.087955572Z","source":"input","event":"finished","action":20,"outcome":{"kind":"audited","audit":{"call":{"agent":"s","role":"auditor","millis":3,"usage":{"input_tokens":0,"output_tokens":0,"micro_usd":0,"unpriced_calls":1}},"result":{"Ok":{"answers":[{"id":"merged","met":true,"reason":"","evidence":[{"path":"a.sh","line":2,"end_line":2,"quote":"two","at":"candidate","changed":false}]}],"deductions":[],"blockers":[]}}}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',57,'{"at":"2026-12-30T01:14:18.087955572Z","source":"decision","event":"judged","slice":"sync-1","verdict":{"kind":"proven","proof":"commands","grade":100}}');
INSERT INTO "events" VALUES('20261230-gdo9s',58,'{"at":"2026-12-30T01:14:18.087955572Z","source":"decision","event":"issued","action":{"id":21,"parent":"1c156c2b5aec725b69060a685bdf842c2866df0e","task":{"kind":"commit","slice":"sync-1","tree":"5a5dac408c42fc91e68447ebcc2e5b1667bd2a9b"}}}');
INSERT INTO "events" VALUES('20261230-gdo9s',59,'{"at":"2026-12-30T01:14:18.119643677Z","source":"input","event":"finished","action":21,"outcome":{"kind":"committed","commit":"29f6e065fee5dea031095b7289aa7c52e8f8822a"}}');
CREATE TABLE item_numbers (
    backlog TEXT NOT NULL,
    number  INTEGER NOT NULL,
    key     TEXT, -- of an item that was written by hand, until its id is in the file
    PRIMARY KEY (backlog, number)
) STRICT;
CREATE TABLE journal (id TEXT NOT NULL) STRICT;
INSERT INTO "journal" VALUES('84929c0d8d1c6303');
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
INSERT INTO "reviews" VALUES('plan.md','{"approved":true,"digest":"2818c3f97a20f42a243e845ae306e38dff459057fa4e819ddb1850e1986f6a3b","done":[],"by":"Test <test@example.invalid>","note":"","at":"2026-12-30T01:14:17.419379211Z"}','');
CREATE TABLE runs (
    id      TEXT PRIMARY KEY,
    plan    TEXT NOT NULL,   -- its path in the repository
    branch  TEXT NOT NULL,
    touched INTEGER NOT NULL -- highest for the run that was last worked on
, work_tree TEXT, updated INTEGER NOT NULL DEFAULT 0, is_settled INTEGER NOT NULL DEFAULT 0) STRICT;
INSERT INTO "runs" VALUES('20261230-gdo9s','plan.md','planproof/repo',24,'',1798593258,0);
CREATE INDEX runs_by_plan ON runs (plan);
CREATE INDEX runs_by_touch ON runs (touched);
CREATE INDEX reviews_by_plan ON reviews (plan);
CREATE INDEX moves_by_item ON moves (backlog, item);
CREATE INDEX calls_by_time ON calls (at);
CREATE INDEX item_numbers_by_key ON item_numbers (backlog, key);
CREATE INDEX runs_by_update ON runs (updated);
CREATE INDEX runs_by_settlement ON runs (is_settled);
CREATE TABLE stage_results (
    subject   TEXT NOT NULL,    -- a plan's path in the repository, or the name of a cycle's stage
    is_open   INTEGER NOT NULL, -- a failure that nothing has followed
    result    TEXT NOT NULL,    -- JSON
    work_tree TEXT
) STRICT;
CREATE INDEX stage_results_by_subject ON stage_results (subject);
CREATE INDEX stage_results_by_openness ON stage_results (is_open);
COMMIT;
PRAGMA user_version = 5;
