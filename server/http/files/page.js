import { drawHeatMap, residueTicks } from "./heat_map.js";

// From hydrophobic through polar to charged, so that like residues lie together.
const NEW_RESIDUES = "GAVLIMFYWPCSTNQHKRDE";

const element = (id) => document.getElementById(id);
const rgb = (colour) => [colour >> 16, (colour >> 8) & 255, colour & 255];

let running = new AbortController();

function say(message, failed = false) {
  element("status").textContent = message;
  element("status").className = failed ? "failed" : "";
}

async function call(path, request, signal) {
  const token = element("token").value.trim();
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(`v1/${path}`, {
    method: "POST",
    headers,
    body: JSON.stringify(request),
    signal,
  });
  if (response.status === 401) {
    element("locked").hidden = false;
    throw new Error(token ? "That is not this server's token." : "This server needs its token.");
  }
  const reply = await response.json();
  const error = reply.error ?? reply.results?.[0].error;
  if (error) throw new Error(error.message);
  return reply;
}

async function listModels() {
  const { models } = await call("list-models", {});
  const usable = models.filter((model) => model.capabilities.includes("CAPABILITY_EMBEDDINGS"));
  element("model").replaceChildren(...usable.map((model) => new Option(model.name, model.name)));
}

function readProtein(text) {
  const lines = text.trim().split(/\r\n?|\n/);
  const name = lines[0].startsWith(">") ? lines.shift().slice(1).trim() : "";
  if (lines.some((line) => line.trim().startsWith(">"))) {
    throw new Error("That is more than one record; paste one protein.");
  }
  // GenBank puts positions before the letters, and EMBL after them.
  const sequence = lines.map((line) => line.replace(/^\s*\d+\s|\s\d+\s*$/g, "")).join("");
  return { name: name || "protein", sequence };
}

function contactMap({ residues, tensors }) {
  const length = residues.length;
  const text = atob(tensors[0].data);
  const bytes = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
  const values = new Float32Array(bytes.buffer);
  const axis = { cells: length, pixels: 640, ticks: residueTicks(length), title: "Residue" };
  const cellText = (value) => (Number.isNaN(value) ? "" : value.toPrecision(6));
  return {
    x: axis,
    y: axis,
    scale: {
      least: 0,
      most: 1,
      stops: [0xffffff, 0x6eafe1, 0x195aaf, 0x0a0f3c].map(rgb),
      title: "Probability of contact",
    },
    valueAt: (i, j) => values[i * length + j],
    nameOf: (i, j) => `${residues[i]}${i + 1} and ${residues[j]}${j + 1}`,
    lines: () =>
      [...residues].map((_, i) =>
        Array.from(values.subarray(i * length, (i + 1) * length), cellText).join(),
      ),
  };
}

function substitutionMap({ residues, variantScores }) {
  const length = residues.length;
  const scores = new Map(variantScores.map(({ variant, score }) => [variant, score]));
  const reach = variantScores.reduce(
    (most, { score }) => Math.max(most, 2 * Math.ceil(Math.abs(score) / 2)),
    2,
  );
  const nameOf = (row, site) => `${residues[site]}${site + 1}${NEW_RESIDUES[row]}`;
  const pixels = Math.min(length * Math.min(Math.max(Math.floor(800 / length), 5), 16), 8000);
  const wildType = [...residues].map((residue, site) => [NEW_RESIDUES.indexOf(residue), site]);
  return {
    x: {
      cells: length,
      pixels,
      ticks: residueTicks(length, Math.max(pixels / 60, 2)),
      title: "Residue",
    },
    y: { cells: 20, pixels: 320, ticks: [...[...NEW_RESIDUES].entries()], title: "New residue" },
    scale: {
      least: -reach,
      most: reach,
      stops: [0x8e0f20, 0xee8a62, 0xffffff, 0x67a9cf, 0x144a85].map(rgb),
      title: "ln p(new) − ln p(wild type)",
    },
    valueAt: (row, site) =>
      residues[site] === NEW_RESIDUES[row] ? 0 : (scores.get(nameOf(row, site)) ?? Number.NaN),
    marks: wildType.filter(([row]) => row >= 0),
    nameOf,
    lines: () => ["variant,score", ...[...scores].map((row) => row.join())],
  };
}

function download(blob, name) {
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(blob),
    download: name,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function show(section, map, name) {
  const canvas = section.querySelector("canvas");
  const hover = element("hover");
  const cellUnder = drawHeatMap(canvas, map);
  canvas.onpointermove = (event) => {
    const cell = cellUnder(event);
    hover.hidden = cell === null;
    if (cell === null) return;
    const value = map.valueAt(...cell);
    hover.textContent = `${map.nameOf(...cell)}: ${Number.isNaN(value) ? "not computed" : value.toFixed(3)}`;
    hover.style.left = `${Math.min(event.clientX + 14, innerWidth - hover.offsetWidth - 20)}px`;
    hover.style.top = `${event.clientY + 14}px`;
  };
  canvas.onpointerleave = () => {
    hover.hidden = true;
  };
  const stem = `${name.split(/\s/)[0].replace(/\W/g, "_").slice(0, 100)}_${section.id}`;
  section.querySelector("[value=png]").onclick = () =>
    canvas.toBlob((blob) => download(blob, `${stem}.png`));
  section.querySelector("[value=csv]").onclick = () =>
    download(
      new Blob(
        map.lines().map((line) => `${line}\n`),
        { type: "text/csv" },
      ),
      `${stem}.csv`,
    );
  section.hidden = false;
}

async function predict(signal) {
  for (const id of ["name", "contacts", "substitutions"]) element(id).hidden = true;
  element("notices").replaceChildren();
  const { name, sequence } = readProtein(element("sequence").value);
  if (element("model").length === 0) await listModels();
  say("Computing…");
  const model = element("model").value;
  const draw = async (id, toMap, path, request) => {
    const { results } = await call(path, request, signal);
    signal.throwIfAborted();
    const item = ({ message }) =>
      Object.assign(document.createElement("li"), { textContent: message });
    if (!element("notices").firstChild) element("notices").append(...results[0].notices.map(item));
    Object.assign(element("name"), { textContent: name, hidden: false });
    show(element(id), toMap(results[0]), name);
  };
  // A model may offer only one of the two.
  const outcomes = await Promise.allSettled([
    draw("contacts", contactMap, "predict-contacts", { model, sequences: [sequence] }),
    draw("substitutions", substitutionMap, "score-variants", {
      model,
      wildType: sequence,
      method: element("method").value,
    }),
  ]);
  const failures = new Set(outcomes.flatMap(({ reason }) => reason?.message ?? []));
  if (failures.size > 0) throw new Error([...failures].join(". "));
  say("");
}

element("form").onsubmit = (event) => {
  event.preventDefault();
  running.abort();
  running = new AbortController();
  const { signal } = running;
  predict(signal).catch((error) => signal.aborted || say(error.message, true));
};

listModels().catch((error) => say(error.message, true));
