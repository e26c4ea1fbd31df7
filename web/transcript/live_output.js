// The latest output of a command that is still running.
import {bytes} from "../format.js";

const MAX_LENGTH = 64 * 1024;
const TAIL_LINES = 8;
const MAX_TAIL_LENGTH = 1200;
const encoder = new TextEncoder();

export class LiveOutput {
  text = "";
  /** The offset of the next byte, or -1 if the next piece replaces the text. */
  #end = -1;
  #isInSetup = false;

  /** @param {LivePiece} piece */
  add({text, offset, setup = false}) {
    if (setup !== this.#isInSetup) {
      this.#isInSetup = setup;
      this.#end = 0;
      this.#addNote(setup ? "running setup first" : "setup has ended");
    }
    if (this.#end < 0 && this.text && !text) return;
    if (this.#end < 0) this.text = "";
    const missed = offset - Math.max(this.#end, 0);
    if (missed > 0) this.#addNote(`${bytes(missed)} not shown`);
    this.#end = offset + encoder.encode(text).length;
    // A progress bar redraws its line after a carriage return.
    const lines = (this.text + text).slice(-MAX_LENGTH).split("\n");
    this.text = lines.map((line) => line.slice(line.slice(0, -1).lastIndexOf("\r") + 1)).join("\n");
  }

  /** @param {string} note */
  #addNote(note) {
    if (this.text && !this.text.endsWith("\n")) this.text += "\n";
    this.text += `[${note}]\n`;
  }

  /** A new stream starts with the latest output, which may repeat what is here. */
  expectBacklog() {
    this.#end = -1;
  }

  get tail() {
    return this.text.trimEnd().slice(-MAX_TAIL_LENGTH).split("\n").slice(-TAIL_LINES).join("\n");
  }
}
