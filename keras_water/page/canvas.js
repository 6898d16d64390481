// Shows a picture, and reports each stroke on it as shares of its width and height.
const picture = element.querySelector("img");
const ink = element.querySelector("canvas");
const pen = ink.getContext("2d");
const MOST_POINTS = 2000;
let points = null;

function show() {
  const { source } = props.value || {};
  picture.parentElement.style.display = source ? "" : "none";
  if (source) picture.src = source;
  ink.style.touchAction = props.brush ? "none" : "auto";
  if (!points) pen.clearRect(0, 0, ink.width, ink.height);
}

function place(event) {
  const box = ink.getBoundingClientRect();
  const share = (value) => Math.min(1, Math.max(0, value));
  return [share((event.clientX - box.left) / box.width), share((event.clientY - box.top) / box.height)];
}

function extend(event) {
  if (!points || points.length >= MOST_POINTS) return;
  const [x, y] = place(event);
  points.push([x, y]);
  pen.lineTo(x * ink.width, y * ink.height);
  pen.stroke();
}

ink.addEventListener("pointerdown", (event) => {
  if (event.button || points) return;
  ink.setPointerCapture(event.pointerId);
  Object.assign(ink, { width: ink.clientWidth, height: ink.clientHeight });
  const lineWidth = Math.max(2, props.brush * Math.max(ink.width, ink.height));
  Object.assign(pen, { lineWidth, lineCap: "round", lineJoin: "round", strokeStyle: "white" });
  const [x, y] = place(event);
  pen.moveTo(x * ink.width, y * ink.height + 0.01);
  points = [];
  extend(event);
});
ink.addEventListener("pointermove", (event) => props.brush && extend(event));
ink.addEventListener("pointercancel", () => { points = null; show(); });
ink.addEventListener("pointerup", () => {
  if (points) trigger("input", { points, name: props.value.name });
  points = null;
});
watch(["value", "brush"], show);
show();
