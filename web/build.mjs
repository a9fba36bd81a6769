// Writes dist/tsg.js and its licence notices. The help pages in dist/docs are source and are left alone.
import { readFile, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const MAX_BYTES = 500_000;

const styles = await build({
  entryPoints: ["src/styles/index.css"],
  bundle: true,
  minify: true,
  write: false,
});

const hostApp = {
  name: "host-app",
  setup: (bundler) =>
    bundler.onResolve({ filter: /^comfyui\/app$/ }, () => ({ path: "../../scripts/app.js", external: true })),
};

const { metafile } = await build({
  entryPoints: ["src/main.ts"],
  outfile: "dist/tsg.js",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  metafile: true,
  preserveSymlinks: true, // The licences are found by path, also where node_modules is a link.
  plugins: [hostApp],
  define: { STYLES: JSON.stringify(styles.outputFiles[0].text) },
  banner: { js: "// Built from web/src by `npm run build`. GPL-3.0; bundled libraries: see LICENSES.txt." },
});

const folders = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/^node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [],
);
const notices = [...new Set(folders)].sort().map(async (folder) => {
  const licence = await readFile(`${folder}/LICENSE`, "utf8");
  return `${folder.replace("node_modules/", "")}\n\n${licence.trim()}\n`;
});
await writeFile("dist/LICENSES.txt", (await Promise.all(notices)).join("\n----\n\n"));

const { bytes } = metafile.outputs["dist/tsg.js"];
console.log(`dist/tsg.js: ${bytes} bytes`);
if (bytes > MAX_BYTES) throw new Error(`The bundle is larger than ${MAX_BYTES} bytes.`);
