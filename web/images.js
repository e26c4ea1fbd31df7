// Images in a task or a message: choosing them, and showing them.
import {button} from "./controls.js";
import {fill, h} from "./dom.js";
import {toast} from "./states.js";

const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/** The server's limits, checked here so that nothing is uploaded in vain. */
const MAX_IMAGES = 20;
const MAX_BYTES = 12 * 2 ** 20;

/** @param {string} type @param {string} data in base64 @param {string} alt */
export function picture(type, data, alt) {
  return IMAGE_TYPES.includes(type) ? h("img", {src: `data:${type};base64,${data}`, alt}) : null;
}

/**
 * Small pictures, which a click enlarges.
 * @param {MessageImage[]} images
 */
export function gallery(images) {
  return h("div", "gallery", images.map(({media_type, data, name = "An image"}) => {
    const frame = h("button", {type: "button", title: name, "aria-expanded": "false"},
      picture(media_type, data, name));
    frame.addEventListener("click", () => {
      frame.ariaExpanded = String(frame.ariaExpanded !== "true");
    });
    return frame;
  }));
}

/** @param {File} file @returns {Promise<MessageImage>} */
function read(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => {
      const data = String(reader.result).split(",")[1] ?? "";
      resolve({media_type: file.type, name: file.name, data});
    };
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Attach it again.`));
    reader.readAsDataURL(file);
  });
}

/** @param {DragEvent} event */
function hasFiles(event) {
  return !!event.dataTransfer?.types.includes("Files");
}

export class ImagePicker {
  /** @type {Map<File, string>} each with the address of its preview */
  #files = new Map();
  #input = h("input", {type: "file", accept: IMAGE_TYPES.join(), multiple: true, hidden: true});
  #list = h("ul", {class: "attachments", "aria-label": "Attached images"});
  element = h("div", "picker", this.#list, this.#input);
  button = button("Image", () => this.#input.click(), "attach");

  /**
   * Images can be pasted into `field`, or dropped anywhere while it is shown.
   * @param {HTMLElement} field @param {AbortSignal} signal
   */
  constructor(field, signal) {
    this.button.title = "Attach images. You can also paste or drop them.";
    this.#input.addEventListener("change", () => {
      this.#add([...(this.#input.files ?? [])]);
      this.#input.value = "";
    });
    field.addEventListener("paste", ({clipboardData}) => {
      // Office programs add a picture of the text that was copied.
      const isText =
        ["text/plain", "text/html"].every((type) => clipboardData?.types.includes(type));
      if (!isText) this.#add([...(clipboardData?.files ?? [])]);
    });
    this.#takeDrops(field, signal);
    signal.addEventListener("abort", () => this.#remove([...this.#files.keys()]));
  }

  /**
   * Calls `send` with the images, and removes them unless it fails.
   * @template T
   * @param {(images: MessageImage[] | undefined) => Promise<T>} send
   */
  async sendWith(send) {
    const files = [...this.#files.keys()];
    const result = await send(files.length ? await Promise.all(files.map(read)) : undefined);
    this.#remove(files);
    return result;
  }

  /** @param {HTMLElement} field @param {AbortSignal} signal */
  #takeDrops(field, signal) {
    addEventListener("dragover", (event) => {
      if (!hasFiles(event)) return;
      event.preventDefault();
      field.classList.add("drop-target");
    }, {signal});
    addEventListener("dragleave", () => field.classList.remove("drop-target"), {signal});
    addEventListener("drop", (event) => {
      if (!hasFiles(event)) return;
      event.preventDefault();
      field.classList.remove("drop-target");
      if (field.offsetParent) this.#add([...(event.dataTransfer?.files ?? [])]);
    }, {signal});
  }

  /** @param {File} file */
  #refusal(file) {
    const total = [...this.#files.keys()].reduce((sum, {size}) => sum + size, file.size);
    if (!IMAGE_TYPES.includes(file.type)) return "it is not a PNG, JPEG, GIF or WebP image";
    if (this.#files.size >= MAX_IMAGES) return `a message takes at most ${MAX_IMAGES} images`;
    return total > MAX_BYTES ? "the images of one message may have 12 MiB in all" : null;
  }

  /** @param {File[]} files */
  #add(files) {
    const problems = [];
    for (const file of files) {
      const refusal = this.#refusal(file);
      if (refusal) problems.push(`${file.name} was not attached: ${refusal}.`);
      else this.#files.set(file, URL.createObjectURL(file));
    }
    if (problems.length) toast(problems.slice(0, 3).join(" "), true);
    this.#draw();
  }

  /** @param {File[]} files */
  #remove(files) {
    for (const file of files) {
      URL.revokeObjectURL(this.#files.get(file) ?? "");
      this.#files.delete(file);
    }
    this.#draw();
  }

  #draw() {
    fill(this.#list, [...this.#files].map(([file, src]) => {
      const remove = button("×", () => this.#remove([file]));
      remove.ariaLabel = `Remove ${file.name}`;
      return h("li", {title: file.name}, h("img", {src, alt: file.name}), remove);
    }));
  }
}
