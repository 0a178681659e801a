// Keeps students' plots legible, whatever their shape and the colour of their labels.
const LEAST_HEIGHT = 260; // px. A wide plot scrolls sideways, rather than shrink below this.
const WIDEST_SAMPLE = 800; // px

// A label's edges are partly transparent, so those pixels tell the colour of the ink.
function hasLightInk(picture) {
  const scale = Math.min(1, WIDEST_SAMPLE / Math.max(picture.naturalWidth, picture.naturalHeight));
  const [width, height] = [picture.naturalWidth, picture.naturalHeight].map((size) => Math.ceil(size * scale));
  const canvas = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  canvas.drawImage(picture, 0, 0, width, height);
  const pixels = canvas.getImageData(0, 0, width, height).data;
  let light = 0;
  let dark = 0;
  for (let index = 0; index < pixels.length; index += 4) {
    const alpha = pixels[index + 3];
    if (alpha < 32 || alpha === 255) continue;
    const [red, green, blue] = pixels.subarray(index, index + 3);
    if (Math.min(red, green, blue) > 170) light++;
    else if (Math.max(red, green, blue) < 110) dark++;
  }
  return light > 10 * dark; // A pale fill among black labels still needs the white ground.
}

function makeLegible(picture) {
  if (!picture.naturalWidth) return;
  const { naturalWidth: width, naturalHeight: height } = picture;
  if (width > 2 * height) picture.style.minWidth = `${Math.min(width, (LEAST_HEIGHT * width) / height)}px`;
  if (hasLightInk(picture)) picture.style.background = "#111";
}

document.querySelectorAll(".picture img").forEach(makeLegible);
document.addEventListener("load", ({ target }) => target.matches?.(".picture img") && makeLegible(target), true);
