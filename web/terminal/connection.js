// A shell in a job's sandbox, over a WebSocket. The frames are those of vm/protocol.h, and
// actors/server/http/websocket.h describes how they are carried.
import {token} from "../api.js";
import {withQuery} from "../router.js";

const FRAME = {
  OUTPUT: 12,
  DONE: 13,
  FAULT: 14,
  DATA: 21,
  TERMINAL: 25,
  RESIZE: 26
};
const HEADER_BYTES = 16;
const NUMBER_BYTES = 8;
const INPUT_CHUNK = 32 * 1024;
const MAX_FRAME = 4 * 1024 * 1024;
const REFUSED = "The terminal could not be opened. The server may be down, a proxy may not pass " +
  "WebSockets, or you may have 16 terminals open.";
const encoder = new TextEncoder();

/** @param {number} type @param {...(number | Uint8Array)} fields */
function frame(type, ...fields) {
  const size = fields.map((field) => NUMBER_BYTES + (typeof field === "number" ? 0 : field.length))
                 .reduce((sum, each) => sum + each);
  const bytes = new Uint8Array(HEADER_BYTES + size), view = new DataView(bytes.buffer);
  view.setUint32(0, size, true);
  view.setUint32(4, type, true);
  let at = HEADER_BYTES;
  for (const field of fields) {
    view.setUint32(at, typeof field === "number" ? field : field.length, true);
    at += NUMBER_BYTES;
    if (typeof field === "number") continue;
    bytes.set(field, at);
    at += field.length;
  }
  return bytes;
}

/** @param {JobName} job */
function addressOf(job) {
  const path = withQuery(`v1/jobs/${encodeURIComponent(job.id)}/terminal`, {owner: job.owner});
  return new URL(path, location.href).href.replace(/^http/, "ws");
}

/**
 * @typedef {object} ShellListener
 * @property {(text: string) => void} output
 * @property {(why: string, failed: boolean) => void} closed called once
 */

export class Shell {
  #received = new Uint8Array();
  #decoder = new TextDecoder();
  #hasOpened = false;
  #hasEnded = false;

  /** @param {JobName} job @param {{rows: number, cols: number}} size @param {ShellListener} listener */
  constructor(job, size, listener) {
    this.listener = listener;
    this.socket = new WebSocket(addressOf(job), ["reins-terminal", `bearer.${token.get()}`]);
    this.socket.binaryType = "arraybuffer";
    this.socket.addEventListener("open", () => {
      this.#hasOpened = true;
      this.#send(frame(
        FRAME.TERMINAL, encoder.encode("xterm-256color"), size.rows, size.cols, new Uint8Array()));
    });
    this.socket.addEventListener("message", ({data}) => this.#receive(new Uint8Array(data)));
    this.socket.addEventListener("close", ({reason}) => {
      const lost = `The connection was closed${reason && `: ${reason}`}.`;
      this.close(this.#hasOpened ? lost : REFUSED, true);
    });
  }

  /** @param {string} text */
  type(text) {
    const bytes = encoder.encode(text);
    for (let at = 0; at < bytes.length; at += INPUT_CHUNK)
      this.#send(frame(FRAME.DATA, bytes.subarray(at, at + INPUT_CHUNK)));
  }

  /** @param {number} rows @param {number} columns */
  resize(rows, columns) {
    this.#send(frame(FRAME.RESIZE, rows, columns));
  }

  /** @param {string} why */
  close(why, failed = false) {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.socket.close();
    this.listener.closed(why, failed);
  }

  /** @param {Uint8Array | string} message */
  #send(message) {
    if (this.socket.readyState === WebSocket.OPEN) this.socket.send(message);
  }

  /** @param {Uint8Array} more */
  #receive(more) {
    let bytes = new Uint8Array(this.#received.length + more.length);
    bytes.set(this.#received);
    bytes.set(more, this.#received.length);
    while (bytes.length >= HEADER_BYTES && !this.#hasEnded) {
      const header = new DataView(bytes.buffer, bytes.byteOffset);
      const end = HEADER_BYTES + header.getUint32(0, true);
      if (end > HEADER_BYTES + MAX_FRAME)
        this.close("The sandbox sent a frame that is too large.", true);
      if (end > bytes.length) break;
      this.#onFrame(header.getUint32(4, true), bytes.subarray(HEADER_BYTES, end));
      bytes = bytes.subarray(end);
    }
    this.#received = bytes;
    // xterm.js parses its input in a timer, which runs before this one.
    setTimeout(() => this.#send(String(more.length)));
  }

  /** @param {number} type @param {Uint8Array} fields */
  #onFrame(type, fields) {
    if (type === FRAME.OUTPUT) {
      this.listener.output(this.#decoder.decode(fields.subarray(2 * NUMBER_BYTES), {stream: true}));
    } else if (type === FRAME.DONE) {
      this.close(fields[0] ? `The shell exited with status ${fields[0]}.` : "The shell exited.");
    } else if (type === FRAME.FAULT) {
      const text = new TextDecoder().decode(fields.subarray(NUMBER_BYTES));
      this.close(`The terminal failed: ${text}`, true);
    }
  }
}
