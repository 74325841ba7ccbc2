import { createRequire } from "node:module";

const load = createRequire(new URL("../target/tools/", import.meta.url));
const globals = load("globals");

export default [
  load("@eslint/js").configs.recommended,
  { files: ["**/assets/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["**/*.mjs"], languageOptions: { globals: globals.node } },
];
