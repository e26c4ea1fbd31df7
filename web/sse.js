// Reads server-sent events from a response. EventSource cannot send a token.

/**
 * Calls `onEvent` for each complete event until the stream ends. A truncated event is dropped.
 * @param {Response} response @param {(name: string, data: string) => void} onEvent
 * @param {() => void} alive called for any bytes, comments included
 */
export async function readEvents(response, onEvent, alive) {
  if (!response.body) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "", name = "";
  /** @type {string[]} */
  let data = [];
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    alive();
    const lines = piece.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("data:")) data.push(line.slice(5));
      else if (line.startsWith("event:")) name = line.slice(6).trim();
      else if (line === "" || line === "\r") {
        if (data.length) onEvent(name, data.join("\n"));
        [name, data] = ["", []];
      }
    }
  }
}
