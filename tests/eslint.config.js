import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: "error", "prefer-const": "error" } },
  // These files hand functions to a page.
  { files: ["browser/**", "bench/**"], languageOptions: { globals: globals.browser } },
];
