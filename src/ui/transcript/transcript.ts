import { type Renderable, ScrollBoxRenderable } from "@opentui/core";
import type { StateSnapshot, TranscriptEntry } from "../../protocol/snapshot";
import type { Part, UiContext } from "../context";
import { entryView } from "./entry";
import { LiveView } from "./live";
import { Welcome } from "./welcome";

/** Evicting moves the rows below, so it is put off by this many entries while the user has scrolled back. */
const KEPT_WHILE_READING = 200;

/** The conversation. It follows new output while it is scrolled to the end. */
export class Transcript implements Part {
  readonly root: ScrollBoxRenderable;
  private readonly welcome: Welcome;
  private readonly live: LiveView;
  /** By `seq`, oldest first. */
  private readonly views = new Map<number, Renderable>();
  /** The session and epoch within which a `seq` names one entry. */
  private source = "";
  private newestSeq = -1;
  private endsInToolLine = false;

  constructor(private readonly ui: UiContext) {
    this.root = new ScrollBoxRenderable(ui.renderer, {
      flexGrow: 1,
      flexBasis: 0,
      minHeight: 0,
      stickyScroll: true,
      stickyStart: "bottom",
      contentOptions: { paddingBottom: 1 },
      scrollbarOptions: { visible: false },
    });
    this.welcome = new Welcome(ui);
    this.live = new LiveView(ui);
    this.root.add(this.welcome.root);
    this.root.add(this.live.root);
  }

  update(snapshot: StateSnapshot) {
    const { transcript, live } = snapshot;
    const source = `${snapshot.session_id} ${snapshot.transcript_epoch}`;
    if (source !== this.source) {
      this.source = source;
      this.clear();
      this.scrollToEnd();
    }
    this.evictBefore((transcript[0]?.seq ?? Infinity) - (this.atEnd ? 0 : KEPT_WHILE_READING));
    const firstNew = transcript.findLastIndex((entry) => entry.seq <= this.newestSeq) + 1;
    for (const entry of transcript.slice(firstNew)) this.append(entry);

    this.welcome.update(snapshot);
    this.live.update(live);
    this.live.root.marginTop = this.gapBefore(live.text === "");
  }

  retheme() {
    this.clear();
  }

  /** Keeps two rows of the last page in view. */
  scrollPages(pages: number) {
    this.root.scrollBy(pages * Math.max(1, this.root.height - 2));
  }

  scrollToEnd() {
    this.root.scrollTo(Infinity);
  }

  private get atEnd() {
    return this.root.scrollTop + this.root.height >= this.root.scrollHeight;
  }

  private append(entry: TranscriptEntry) {
    this.newestSeq = entry.seq;
    const view = entryView(this.ui, entry);
    if (!view) return;
    view.marginTop = this.gapBefore(entry.role === "tool");
    this.endsInToolLine = entry.role === "tool" && !entry.details?.diff;
    this.root.insertBefore(view, this.live.root);
    this.views.set(entry.seq, view);
  }

  /** A run of tool calls reads as one list; all else is set apart by a blank line. */
  private gapBefore(isTool: boolean) {
    return isTool && this.endsInToolLine ? 0 : 1;
  }

  private evictBefore(oldestSeq: number) {
    for (const [seq, view] of this.views) {
      if (seq >= oldestSeq) return;
      view.destroyRecursively();
      this.views.delete(seq);
    }
  }

  private clear() {
    this.evictBefore(Infinity);
    this.live.clear();
    this.newestSeq = -1;
    this.endsInToolLine = false;
  }
}
