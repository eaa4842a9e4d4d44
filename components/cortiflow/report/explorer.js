// The interactive cortex. Names reach the page through textContent alone.
(() => {
  const data = JSON.parse(document.getElementById("explorer-data").textContent);
  const part = (name) => document.getElementById(`explorer-${name}`);
  const titles = { r: "test r", r2: "test R²", cv_r2: "cross-validated R²", noise_ceiling: "noise ceiling" };
  const cache = new Map();
  let shown = null;
  let latest = 0;

  async function unpack(text, Type) {
    if (!cache.has(text)) {
      const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
      const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
      cache.set(text, new Type(await new Response(stream).arrayBuffer()));
    }
    return cache.get(text);
  }

  const value = (byte) => (byte === 255 ? NaN : data.lowest + byte / data.steps);

  async function load() {
    const subject = data.subjects[part("subject").selectedIndex];
    const view = data.views[subject.view];
    const maps = {};
    for (const [name, text] of Object.entries(subject.maps[part("model").selectedIndex])) {
      maps[name] = await unpack(text, Uint8Array);
    }
    const labels = [];
    for (const layer of subject.labels) labels.push({ ...layer, codes: await unpack(layer.codes, Uint16Array) });
    return {
      ...view, maps, labels,
      index: await unpack(view.index, Int32Array),
      grey: await unpack(view.grey, Uint8Array),
      light: await unpack(view.light, Uint8Array),
      targets: subject.targets && (await unpack(subject.targets, Int32Array)),
    };
  }

  async function draw() {
    const request = ++latest;
    const loaded = await load();
    if (request !== latest) return;
    shown = loaded;
    const measure = Object.keys(titles)[part("measure").selectedIndex];
    const { index, grey, light, maps, width } = shown;
    const canvas = Object.assign(part("canvas"), { width, height: index.length / width });
    const context = canvas.getContext("2d");
    const image = context.createImageData(canvas.width, canvas.height);
    const everywhere = !part("significant").checked;
    index.forEach((vertex, pixel) => {
      if (vertex < 0) return;
      const own = value(maps[measure][vertex]);
      const coloured = !isNaN(own) && (everywhere || value(maps.significant[vertex]) >= 0.5);
      const colour = data.colours[Math.round(255 * Math.min(1, Math.max(0, own / data.limits[measure])))];
      for (let channel = 0; channel < 3; channel++) {
        image.data[4 * pixel + channel] = ((coloured ? colour[channel] : grey[pixel]) * light[pixel]) / 255;
      }
      image.data[4 * pixel + 3] = 255;
    });
    context.putImageData(image, 0, 0);
    Object.assign(context, { font: "16px sans-serif", fillStyle: "#666", textAlign: "center", textBaseline: "middle" });
    for (const [x, y, text] of shown.captions) context.fillText(text, x, y);
    part("limit").textContent = data.limits[measure];
    canvas.dataset.drawn = request;
  }

  function describe(vertex) {
    const half = shown.maps.r.length / 2;
    const place = shown.targets ? `target ${shown.targets[vertex]}` : `${vertex < half ? "left" : "right"} vertex ${vertex % half}`;
    const lines = [place];
    for (const [name, title] of Object.entries(titles)) {
      const byte = shown.maps[name][vertex];
      lines.push(`${title}: ${byte === 255 ? "none" : (byte ? "" : "≤ ") + value(byte).toFixed(2)}`);
    }
    lines.push(`q < ${data.fdr}: ${value(shown.maps.significant[vertex]) >= 0.5 ? "yes" : "no"}`);
    for (const { title, names, codes } of shown.labels) if (codes[vertex]) lines.push(`${title}: ${names[codes[vertex] - 1]}`);
    return lines.join("\n");
  }

  function point(event) {
    const box = part("canvas").getBoundingClientRect();
    const [x, y] = [event.clientX - box.left, event.clientY - box.top].map((n) => Math.floor((n * shown.width) / box.width));
    const vertex = shown.index[y * shown.width + x];
    if (vertex >= 0) part("values").textContent = describe(vertex);
  }

  const choices = { subject: data.subjects.map((subject) => subject.name), model: data.models, measure: Object.values(titles) };
  for (const [name, options] of Object.entries(choices)) part(name).append(...options.map((text) => new Option(text)));
  part("model").selectedIndex = data.model;
  part("scale").style.background = `linear-gradient(to right, ${data.colours.map((rgb) => `rgb(${rgb})`)})`;
  part("choices").addEventListener("change", draw);
  draw().then(() => ["pointermove", "pointerdown"].forEach((name) => part("canvas").addEventListener(name, point)));
})();
