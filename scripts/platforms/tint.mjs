// Checks the WGSL files of a folder with Tint, the compiler of Chrome, which keeps closest to the standard:
//     node scripts/platforms/tint.mjs FOLDER
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { create } from "../../.venv/node/node_modules/webgpu/index.js";

const folder = process.argv[2];
const gpu = create(["backend=null"]);
const adapter = await gpu.requestAdapter();
const device = await adapter.requestDevice({ requiredFeatures: ["shader-f16", "subgroups"] });
let accepted = 0, refused = 0, skipped = 0;
for (const name of readdirSync(folder).filter((name) => name.endsWith(".wgsl"))) {
    const text = readFileSync(join(folder, name), "utf8");
    // The standard has no f64. It asks for a line that wgpu's compiler refuses.
    if (/\bf64\b/.test(text)) {
        skipped++;
        continue;
    }
    const code = (/subgroup[A-Z]/.test(text) ? "enable subgroups; " : "") + text;
    device.pushErrorScope("validation");
    device.createShaderModule({ code });
    const error = await device.popErrorScope();
    if (error) console.log(`${name}: ${error.message.slice(0, 600)}`);
    error ? refused++ : accepted++;
}
console.log(`Tint accepts ${accepted} shaders and refuses ${refused}; ${skipped} have f64`);
process.exit(refused || !accepted ? 1 : 0);
