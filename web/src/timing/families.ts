// How each family's stock graphs are recognised and rewired.

export interface Family {
  /** The value of Temporal Spec's `model` input. */
  model: string;
  /** Matches the type of the node that makes the empty video, and so has the `length`. */
  latent: RegExp;
  /** A type of node that must also lie before the sampler. */
  needs?: string;
  /** For graphs in which no node has a rate. */
  fps: number;
}

export const FAMILIES: Family[] = [
  { model: "wan", latent: /^Wan|^EmptyHunyuanLatentVideo$/, fps: 16 },
  // Without audio it is LTX-Video 0.9, which is not steered.
  { model: "ltx", latent: /LTXV/, needs: "LTXVConcatAVLatent", fps: 25 },
  { model: "minimax-h3", latent: /^MiniMaxH3/, fps: 24 },
];

/** Inputs that must agree with the spec's output of the same meaning, by type of node. */
export const FOLLOWERS: Record<"length" | "fps", Record<string, string>> = {
  length: { LTXVEmptyLatentAudio: "frames_number" },
  // The first that a graph has gives the spec its rate.
  fps: {
    LTXVConditioning: "frame_rate",
    CreateVideo: "fps",
    VHS_VideoCombine: "frame_rate",
    SaveWEBM: "fps",
    SaveAnimatedWEBP: "fps",
    SaveAnimatedPNG: "fps",
    LTXVEmptyLatentAudio: "frame_rate",
  },
};
