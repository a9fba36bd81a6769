/** The minified style sheet, inlined by build.mjs. */
declare const STYLES: string;

/** ComfyUI's `scripts/app.js`, which the build leaves out of the bundle. */
declare module "comfyui/app" {
  export const app: import("@comfyorg/comfyui-frontend-types").ComfyApp;
}
