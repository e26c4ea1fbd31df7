// Applies the light or dark theme. It follows the system unless the user has chosen one.
import {select} from "./controls.js";

const KEY = "reins.theme";

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? "system";
}

export function themePicker() {
  const options = [["system", "System default"], ["light", "Light"], ["dark", "Dark"]];
  const picker = select("theme", options, localStorage.getItem(KEY));
  picker.addEventListener("change", () => {
    localStorage.setItem(KEY, picker.value);
    applyTheme();
  });
  return picker;
}
