// Lists a drive's passes and plays their clips. Text from the drive is only ever set as text.
"use strict";
const byId = (id) => document.getElementById(id);
const drive = JSON.parse(byId("drive").textContent);
const { colours } = drive;
const PAGE = 50, PHANTOM = 2, RING = 8;

function add(parent, tag, text = "", properties = {}) {
  const child = Object.assign(document.createElement(tag), { textContent: text }, properties);
  return parent.appendChild(child);
}

// The player

const view = byId("view"), chart = byId("chart"), slider = byId("slider");
const [WIDTH, HEIGHT] = [view.width / 2, view.height / 2];
const CHART = { left: 62, right: 8 };
let clip = null, timer = null;

function show(number) {
  const row = drive.rows[number - 1];
  pause();
  clip = drive.clips[number];
  byId("played").textContent = `Crossing ${number}, ${row.place}, driven by ${row.by === "person" ? "a" : "the"} ${row.by}`;
  const elsewhere = row.kept
    ? `The page has no room for its clip. "selective-replay watch RUN --crossing ${number}" shows it.`
    : "No clip of it is kept.";
  const parts = [row.finding, row.causes && `Waits: ${row.causes}.`, !clip && elsewhere];
  byId("about").textContent = parts.filter(Boolean).join(" ");
  byId("screen").hidden = !clip;
  for (const each of byId("findings").children) each.ariaCurrent = String(+each.value === number);
  if (!clip) return;
  slider.max = clip.frames.length - 1;
  slider.value = 0;
  draw();
}

function choose(number) {
  show(number);
  byId("player").scrollIntoView({ block: "nearest" });
}

function pause() {
  clearTimeout(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function play() {
  const [now, next] = clip.frames.slice(+slider.value);
  if (!next) return pause();
  byId("play").textContent = "Pause";
  timer = setTimeout(() => { slider.value++; draw(); play(); }, 1000 * (next.time - now.time));
}

function draw() {
  if (!clip) return;
  const frame = clip.frames[slider.value];
  byId("caption").textContent = `${frame.time.toFixed(1)} s, ${frame.speed.toFixed(1)} m/s, ${frame.text}`;
  drawView(view.getContext("2d"), frame);
  drawChart(chart.getContext("2d"), frame);
}

function stroke(pen, points, colour, width) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineJoin: "round" });
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.stroke();
}

function drawBox(pen, [x, y, length, width, turn], fill, edge, edgeWidth) {
  pen.save();
  pen.translate(x, y);
  pen.rotate(turn);
  Object.assign(pen, { fillStyle: fill, strokeStyle: edge, lineWidth: edgeWidth });
  pen.fillRect(-length / 2, -width / 2, length, width);
  pen.strokeRect(-length / 2, -width / 2, length, width);
  pen.restore();
}

function drawUnseen(pen, packed) {
  const bits = atob(packed), { cell } = drive, columns = WIDTH / cell;
  pen.fillStyle = "rgba(20, 20, 60, 0.3)";
  for (let i = 0; i < 8 * bits.length; i++) {
    if (bits.charCodeAt(i >> 3) & (128 >> (i & 7))) {
      pen.fillRect(cell * (i % columns), cell * Math.floor(i / columns), cell, cell);
    }
  }
}

function drawView(pen, frame) {
  const within = (value, most) => Math.min(Math.max(value, 0), most);
  pen.setTransform(2, 0, 0, 2, 0, 0);
  pen.fillStyle = colours.ground;
  pen.fillRect(0, 0, WIDTH, HEIGHT);
  for (const [line, width, onFoot] of clip.roads) stroke(pen, line, onFoot ? colours.pavement : colours.road, width);
  drawUnseen(pen, frame.unseen);
  stroke(pen, clip.stop_line, "white", 2);
  stroke(pen, clip.path, colours[frame.state], 1.5);
  for (const box of frame.objects) {
    if (box[5] === PHANTOM) drawBox(pen, box, "transparent", colours.kinds[0], 1);
    else drawBox(pen, box, colours.kinds[box[5]], "black", 0.5);
  }
  drawBox(pen, frame.ego, colours[frame.state], "white", 1.5);
  for (const [x, y, length, width] of frame.objects.filter((box) => box[6])) {
    Object.assign(pen, { strokeStyle: colours.cause, lineWidth: 3 });
    pen.beginPath();
    pen.arc(within(x, WIDTH), within(y, HEIGHT), RING + Math.hypot(length, width) / 2, 0, 2 * Math.PI);
    pen.stroke();
  }
  stroke(pen, [[12, HEIGHT - 12], [12 + clip.ten_metres, HEIGHT - 12]], "black", 2);
  Object.assign(pen, { fillStyle: "black", font: "16px system-ui, sans-serif" });
  pen.fillText("10 m", 12, HEIGHT - 18);
}

function drawChart(pen, now) {
  const { frames } = clip, width = chart.clientWidth, seconds = frames.at(-1).time || 1;
  const x = (frame) => CHART.left + (width - CHART.left - CHART.right) * frame.time / seconds;
  const label = (text, left, top) => { pen.fillStyle = "#1a1a1a"; pen.fillText(text, left, top); };
  Object.assign(chart, { width: 2 * width, height: 2 * chart.clientHeight });
  pen.scale(2, 2);
  pen.font = "12px system-ui, sans-serif";
  const fastest = Math.ceil(Math.max(1, ...frames.map((frame) => frame.speed)));
  for (const [name, top, most, scale] of [["risk", 4, 1, "0–100%"], ["speed", 64, fastest, `0–${fastest} m/s`]]) {
    pen.fillStyle = colours.ground;
    pen.fillRect(CHART.left, top, width - CHART.left - CHART.right, 52);
    label(name, 0, top + 22);
    label(scale, 0, top + 38);
    const point = (frame) => [x(frame), top + 51 - 50 * frame[name] / most];
    frames.slice(1).forEach((frame, i) => {
      if (frame[name] !== null && frames[i][name] !== null) stroke(pen, [point(frames[i]), point(frame)], "#1a1a1a", 1.5);
    });
  }
  label("action", 0, 138);
  frames.slice(0, -1).forEach((frame, i) => {
    pen.fillStyle = colours[frame.action] || colours.ground;
    pen.fillRect(x(frame), 124, x(frames[i + 1]) - x(frame) + 0.5, 20);
  });
  ["go", "creep", "brake"].forEach((action, i) => {
    pen.fillStyle = colours[action];
    pen.fillRect(CHART.left + 62 * i, 153, 10, 10);
    label(action, CHART.left + 62 * i + 14, 162);
  });
  pen.textAlign = "right";
  label(`${seconds.toFixed(1)} s`, width - CHART.right, 162);
  stroke(pen, [[x(now), 0], [x(now), 148]], colours.cause, 1.5);
}

byId("play").onclick = () => {
  if (timer) return pause();
  if (slider.value === slider.max) slider.value = 0;
  draw();
  play();
};
slider.oninput = () => { pause(); draw(); };
chart.onclick = (event) => {
  slider.value = slider.max * (event.offsetX - CHART.left) / (chart.clientWidth - CHART.left - CHART.right);
  slider.oninput();
};
addEventListener("resize", draw);

// What needs attention

function listFindings(first) {
  const list = byId("findings"), left = drive.attention.length - first - PAGE;
  for (const number of drive.attention.slice(first, first + PAGE)) {
    const row = drive.rows[number - 1], onclick = () => choose(number);
    const item = add(list, "button", "", { value: number, className: `importance-${row.importance}`, onclick });
    add(item, "b", `Crossing ${number}, ${row.place}`);
    add(item, "span", row.finding);
  }
  if (left <= 0) return;
  const more = add(list, "button", `Show more of the other ${left.toLocaleString("en")}`);
  more.onclick = () => { more.remove(); listFindings(first + PAGE); };
}

// Each crossing

const unit = (digits, suffix, factor = 1) => (value) => (factor * value).toFixed(digits) + suffix;
const COLUMNS = [
  ["number", "crossing"],
  ["result", "result"],
  ["notes", "why"],
  ["gap", "smallest gap", unit(2, " m")],
  ["waited", "waited", unit(1, " s")],
  ["advice", "advice: go after", unit(1, " s")],
  ["risk", "risk", unit(1, "%", 100)],
  ["outcome", "outcome of the advice"],
  ["by", "driver"],
  ["place", "place"],
  ["went", "time", (_, row) => row.time],
];
const order = { key: "number", sign: 1, first: 0 };
const compare = new Intl.Collator("en", { numeric: true }).compare;

function inOrder(one, other) {
  const [a, b] = [one[order.key], other[order.key]];
  if (a === null || b === null) return (a === null) - (b === null);
  return order.sign * (typeof a === "string" ? compare(a, b) : a - b);
}

function listRows(first = 0) {
  const result = byId("result").value, wanted = byId("search").value.trim().toLowerCase();
  const fits = (row) => (result === "attention" ? row.importance : !result || row.result === result);
  const rows = drive.rows.filter((row) => fits(row) && row.words.includes(wanted)).sort(inOrder);
  const { tHead, tBodies: [body] } = byId("rows"), last = Math.min(first + PAGE, rows.length);
  body.replaceChildren();
  for (const row of rows.slice(first, last)) {
    const line = add(body, "tr");
    add(add(line, "td", "", { className: "words" }), "button", row.number, { onclick: () => choose(row.number) });
    for (const [key, , shown] of COLUMNS.slice(1)) {
      if (shown) add(line, "td", row[key] === null ? "" : shown(row[key], row));
      else add(line, "td", row[key], { className: "words" });
    }
  }
  COLUMNS.forEach(([key], i) => {
    tHead.rows[0].cells[i].ariaSort = key !== order.key ? "none" : order.sign > 0 ? "ascending" : "descending";
  });
  order.first = first;
  byId("earlier").disabled = first === 0;
  byId("later").disabled = last === rows.length;
  byId("shown").textContent = rows.length ? `Rows ${first + 1} to ${last} of ${rows.length}` : "No crossing fits.";
}

for (const row of drive.rows) {
  row.notes = [row.finding, row.causes].filter(Boolean).join(" ");
  row.words = [row.result, row.outcome, row.by, row.place, row.time, row.notes].join("\n").toLowerCase();
}
for (const [key, heading, shown] of COLUMNS) {
  const cell = add(byId("rows").tHead.rows[0], "th", "", { scope: "col", className: shown ? "" : "words" });
  add(cell, "button", heading).onclick = () => {
    Object.assign(order, { key, sign: key === order.key ? -order.sign : 1 });
    listRows();
  };
}
byId("result").oninput = byId("search").oninput = () => listRows();
byId("earlier").onclick = () => listRows(order.first - PAGE);
byId("later").onclick = () => listRows(order.first + PAGE);
listFindings(0);
listRows();
show(drive.attention[0] ?? drive.rows.length);
