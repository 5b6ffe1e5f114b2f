// The slider that sets a query's time to one at which the archive changed. Its right end is the present.

import { find } from "./dom.js";

const slider = find("#travel", HTMLInputElement);
const asOf = find("#as-of", HTMLInputElement);
// The last change is the present.
const moments = (slider.dataset.moments ?? "").split(" ").slice(0, -1);

/** Moves the slider to the time in the field, as near as that can be told. */
export function placeSlider() {
  const time = Date.parse(asOf.value);
  const exact = moments.indexOf(asOf.value);
  const near = Number.isNaN(time) ? moments.length : moments.findLastIndex((moment) => Date.parse(moment) <= time);
  slider.valueAsNumber = exact >= 0 ? exact : near;
  slider.ariaValueText = asOf.value || "now";
}

if (slider.parentElement) slider.parentElement.hidden = moments.length === 0;
slider.max = String(moments.length);
slider.addEventListener("input", () => {
  asOf.value = moments[slider.valueAsNumber] ?? "";
  slider.ariaValueText = asOf.value || "now";
});
slider.addEventListener("change", () => slider.form?.requestSubmit());
asOf.addEventListener("input", placeSlider);
placeSlider();
