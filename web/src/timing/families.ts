// How each family's graphs are recognised, and which of them cannot be steered.

export interface Family {
  /** The value of Temporal Spec's `model` input. */
  model: string;
  /** Matches the type of a node before the sampler, or the name of a file or a kind that one loads. */
  sign: RegExp;
  /** For graphs that state no rate before any frames are added. */
  fps: number;
  /** It is made at no other rate. */
  fixedRate?: boolean;
}

/** The first that has its sign. */
export const FAMILIES: Family[] = [
  { model: "minimax-h3", sign: /minimax/i, fps: 24, fixedRate: true },
  // LTX-Video 0.9 has no sound, and is not steered.
  { model: "ltx", sign: /^LTXVConcatAVLatent|^LTXAV|ltx[-_ ]?2/i, fps: 25 },
  { model: "wan", sign: /^Wan22ImageToVideoLatent$|wan.*(?<![\d.])5b/i, fps: 24 },
  { model: "wan", sign: /(?<![a-z])wan(?![a-z])|^Wan[A-Z]|umt5|^TSGDemoLoader/i, fps: 16 },
];

/** By type of node before the sampler: what sampling would refuse, and what to do. */
export const REFUSED: [RegExp, string][] = [
  [
    /SoundImageToVideo|HuMo|WanAnimate|InfiniteTalk|Phantom|SCAIL|WanDancer/,
    "belongs to a variant of Wan that TSG cannot steer.",
  ],
  [/PromptRelay/, "replaces the model's attention. Remove it, and write its segments as beats."],
  [/Mem(ory)?Eff\w*Sage/, "replaces the model's attention. Use Patch Sage Attention KJ in its place."],
  [/TeaCache|MagCache/, "skips steered passes. Use EasyCache in its place."],
];
/** On the way from the positive prompt. */
export const MIXES_PROMPTS = /^Conditioning(Combine|Concat|Average|SetArea|SetTimestepRange)/;
/** Samplers that run a model in their own way. */
export const OTHER_SAMPLERS = /^WanVideoSampler|LoopingSampler/;

/** What the input is called that holds the number of frames, in ComfyUI's latent nodes and in other packs'. */
export const LENGTHS = ["length", "num_frames", "frames", "frame_count", "video_frames", "frames_number"];

/** The inputs that hold the rate, by type of node. The first that a graph has gives the spec its own. */
export const RATES: Record<string, string> = {
  LTXVConditioning: "frame_rate",
  CreateVideo: "fps",
  VHS_VideoCombine: "frame_rate",
  SaveWEBM: "fps",
  SaveAnimatedWEBP: "fps",
  SaveAnimatedPNG: "fps",
  LTXVEmptyLatentAudio: "frame_rate",
};
