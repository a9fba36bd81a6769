// The playhead follows the video directly, so that playing redraws nothing else.
import { useMemo } from "preact/hooks";

export class Player {
  private video: HTMLVideoElement | null = null;
  private head: HTMLElement | null = null;
  private frame = 0;

  readonly holdVideo = (video: HTMLVideoElement | null) => void (this.video = video);
  readonly holdHead = (head: HTMLElement | null) => void (this.head = head);

  get seconds(): number | undefined {
    return this.video?.currentTime;
  }

  /** Called whenever the video has moved. */
  readonly follow = () => {
    cancelAnimationFrame(this.frame);
    this.head?.style.setProperty("--at", `${this.seconds ?? 0}`);
    if (this.video?.paused === false) this.frame = requestAnimationFrame(this.follow);
  };

  seek(seconds: number): void {
    if (!this.video) return;
    this.video.pause();
    this.video.currentTime = Math.max(0, seconds);
    this.follow();
  }

  toggle(): void {
    // Playing is refused if the take is replaced while it loads.
    if (this.video?.paused) this.video.play().catch(() => undefined);
    else this.video?.pause();
  }
}

export const usePlayer = () => useMemo(() => new Player(), []);
