// Builds the scripts in pdwidget/widget/static, and the licence notices of what they bundle.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const STATIC = "../pdwidget/widget/static";

const { metafile } = await build({
  entryPoints: ["src/app.ts", "src/loader.ts", "src/report.ts"],
  outdir: STATIC,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  loader: { ".css": "text" },
  // On a page with RequireJS, a bundled UMD module would register itself there and export nothing.
  define: { "define.amd": "false" },
  legalComments: "eof",
  metafile: true,
});

const folders = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
);
const notices = [...new Set(folders)].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  const text = file ? readFileSync(`${folder}/${file}`, "utf8").trim() : "";
  return `${name} ${version} (${license})\n\n${text}\n`;
});
writeFileSync(`${STATIC}/LICENSES.txt`, notices.join(`\n${"-".repeat(80)}\n\n`));
