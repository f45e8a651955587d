// One breaker's temperatures: the stored history, the present, and the forecast.
const REDRAW_MS = 10_000;
const LONGEST_GAP_S = 3900; // the agent stores a sample at least every hour
const INK = "#1f2326", FAINT = "#6d747a";
const SERIES = [
  { label: "Pole A", stroke: INK, width: 1.5 },
  { label: "Pole B", stroke: INK, width: 1.5, dash: [8, 4] },
  { label: "Pole C", stroke: INK, width: 1.5, dash: [2, 3] },
  { label: "After one more design closing", stroke: FAINT, width: 3 },
];

const moment = (timeS, style) => new Date(1000 * timeS).toLocaleString([], style);
const ticks = (_, timesS) => timesS.map((timeS) =>
  moment(timeS, timesS.at(-1) - timesS[0] > 172_800 ? { month: "short", day: "numeric" } : { timeStyle: "short" }));

export class Chart {
  #figure = document.createElement("figure");
  #visible = false;
  #closings = [];
  #name; #plot; #basis; #drawnMs; #limitC; #nowS; #presentC; #observers;

  constructor(parent, name) {
    this.#name = name;
    this.#figure.append(Object.assign(document.createElement("figcaption"), { textContent: `${name}: hot spot, °C` }));
    parent.append(this.#figure);
    this.#observers = [
      new IntersectionObserver((entries) => { this.#visible = entries.at(-1).isIntersecting; }, { rootMargin: "600px" }),
      new ResizeObserver(() => this.#plot?.setSize(this.#size())),
    ];
    for (const each of this.#observers) each.observe(this.#figure);
  }

  remove() {
    for (const each of this.#observers) each.disconnect();
    this.#plot?.destroy();
    this.#figure.remove();
  }

  async update(state, status, hours) {
    const basis = [status.trend_writes, state.closings, state.cause, hours].join();
    if (!this.#visible || (basis === this.#basis && Date.now() - this.#drawnMs < REDRAW_MS)) return;
    [this.#basis, this.#drawnMs] = [basis, Date.now()];
    const trend = await fetch(`trends/${this.#name}?hours=${hours}`).then((reply) => reply.json()).catch(() => null);
    if (!trend) return;

    [this.#limitC, this.#nowS] = [state.ratings.limit_c, status.now_s];
    const present = [status.now_s, state.closings, ...Object.values(state.poles).map((pole) => pole.hot_spot_c), state.peak_c];
    const rows = [];
    this.#presentC = present.slice(2);
    this.#closings = [];
    let last;
    for (const sample of [...trend.history.filter(([timeS]) => timeS < status.now_s), present]) {
      const [timeS, closings, ...temperaturesC] = sample;
      if (last && timeS - last[0] > LONGEST_GAP_S) rows.push([last[0] + 1, null, null, null, null]);
      if (last && last[1] !== null && closings > last[1]) this.#closings.push(timeS);
      rows.push([timeS, ...temperaturesC]);
      last = sample;
    }
    rows.push(...trend.outlook.filter(([timeS]) => timeS > status.now_s));
    this.#figure.dataset.closings = this.#closings.length;
    this.#plot ??= new uPlot(this.#options(), [], this.#figure);
    this.#plot.setData(rows[0].map((_, column) => rows.map((row) => row[column])));
  }

  #size() {
    return { width: this.#figure.clientWidth - 16, height: 260 };
  }

  #options() {
    const axis = { stroke: INK, grid: { stroke: "#d8dadc", width: 1 } };
    return {
      ...this.#size(),
      series: [
        { value: (_, timeS) => timeS ? moment(timeS, { dateStyle: "short", timeStyle: "short" }) : "now" },
        ...SERIES.map((each) => ({ ...each, points: { show: false }, value: (_, c, n, row) => (row === null ? this.#presentC[n - 1] : c)?.toFixed(0) ?? "" })),
      ],
      legend: { markers: { dash: (_, n) => ["solid", "solid", "dashed", "dotted", "solid"][n] } },
      axes: [{ ...axis, space: 80, values: ticks }, { ...axis, size: 44 }],
      scales: { y: { range: (_, low, high) => [Math.min(0, low), 1.12 * Math.max(high, this.#limitC)] } },
      cursor: { drag: { x: false } },
      hooks: { draw: [(plot) => this.#annotate(plot)] },
    };
  }

  #annotate(plot) {
    const { ctx, bbox: { left, top, width, height } } = plot, px = devicePixelRatio;
    const nowX = plot.valToPos(this.#nowS, "x", true), limitY = plot.valToPos(this.#limitC, "y", true);
    ctx.save();
    ctx.fillStyle = "#f0f1f288"; // the forecast is fainter
    ctx.fillRect(nowX, top, left + width - nowX, height);
    ctx.fillStyle = INK;
    ctx.fillRect(left, limitY - px / 2, width, px);
    ctx.fillRect(nowX, top, px, height);
    Object.assign(ctx, { font: `${12 * px}px system-ui`, textBaseline: "bottom", textAlign: "right" });
    ctx.fillText(`limit ${this.#limitC} °C`, left + width, limitY - 2 * px);
    ctx.textAlign = "left";
    ctx.fillText("now", nowX + 4 * px, top + height - 2 * px);
    ctx.textAlign = "center";
    for (const timeS of this.#closings) ctx.fillText("▼", plot.valToPos(timeS, "x", true), top + 6 * px);
    ctx.restore();
  }
}
