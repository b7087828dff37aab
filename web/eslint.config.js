import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import typescript from "typescript-eslint";

/** Holds a folder of src/ to its layer. */
function layer(folder, forbidden) {
  const patterns = [{ group: forbidden, message: "Imports run main -> views -> state, drawing -> logic." }];
  return { files: [`src/${folder}/**`], rules: { "no-restricted-imports": ["error", { patterns }] } };
}

export default typescript.config(
  js.configs.recommended,
  typescript.configs.recommended,
  hooks.configs["recommended-latest"],
  { rules: { eqeqeq: ["error", "smart"], "max-lines": ["error", 320] } },
  layer("logic", ["../*", "preact", "preact/*", "uplot"]),
  layer("drawing", ["../state/*", "../views/*", "preact", "preact/*"]),
  layer("state", ["../drawing/*", "../views/*"]),
);
