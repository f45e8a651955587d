// Shows the agent's state. Whatever it says is set as text, and never as markup.
import { Chart } from "./chart.js";

const POLL_MS = 500, STALE_MS = 2500;
const SHAPES = { high: "■", medium: "▲", low: "◆" };
const RANKS = Object.keys(SHAPES);
const $ = (id) => document.getElementById(id);
const breakers = new Map();
let heardMs = -Infinity;

function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function duration(seconds) {
  if (seconds < 120) return `${seconds} s`;
  const minutes = Math.ceil(seconds / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

const clock = (seconds, timeStyle = "short") => new Date(1000 * seconds).toLocaleTimeString([], { timeStyle });

function verdict(state, nowS) {
  if (!state) return { level: "high", answer: "UNKNOWN", when: "Do not rely on this page", why: "", coil: "" };
  const coil = !state.enforced ? "Advice only: nothing stops a closing"
    : state.coil === null ? "▲ The permit coil is not confirmed" : `Permit coil ${state.coil ? "on" : "off"}`;
  const told = { why: state.reason, coil };
  if (state.bypassed_until) {
    const until = clock(Date.parse(state.bypassed_until) / 1000);
    return { ...told, level: "high", answer: "BYPASSED", when: `Unprotected until ${until}` };
  }
  if (state.permit) return { ...told, level: "", answer: "May close", when: "", why: "" };
  if (state.wait_s === null) return { ...told, level: "high", answer: "DO NOT CLOSE", when: "No release in sight" };
  const when = `Wait ${duration(state.wait_s)}, until ${clock(nowS + state.wait_s + 59)}`;
  return { ...told, level: "medium", answer: "DO NOT CLOSE", when };
}

function showVerdict(card, { level, answer, ...lines }) {
  card.className = level;
  write(card.querySelector(".answer"), `${SHAPES[level] ?? "✓"} ${answer}`);
  for (const [name, text] of Object.entries(lines)) write(card.querySelector(`.${name}`), text);
}

function showBreakers(status) {
  for (const [name, { card, chart }] of breakers) {
    if (!Object.hasOwn(status.breakers, name)) card.remove(), chart.remove(), breakers.delete(name);
  }
  for (const [name, state] of Object.entries(status.breakers)) {
    if (!breakers.has(name)) {
      const card = $("verdicts").appendChild($("verdict").content.firstElementChild.cloneNode(true));
      card.querySelector("h2").textContent = card.dataset.breaker = name;
      breakers.set(name, { card, chart: new Chart($("charts"), name) });
    }
    const { card, chart } = breakers.get(name);
    showVerdict(card, verdict(state, status.now_s));
    chart.update(state, status, $("span").value);
  }
  $("resistors").hidden = !breakers.size;
}

// Each row starts with its level. An unchanged table is left alone, so that text can be selected.
function showTable(table, heads, rows) {
  if (table.shown === (table.shown = JSON.stringify(rows))) return;
  const row = (tag, [level, ...cells]) => {
    const element = Object.assign(document.createElement("tr"), { className: level });
    element.append(...cells.map((textContent) => Object.assign(document.createElement(tag), { textContent })));
    return element;
  };
  const body = rows.length ? [row("th", ["", ...heads]), ...rows.map((each) => row("td", each))] : [row("td", ["", "None"])];
  table.replaceChildren(...body);
}

function estimates({ transformers, insulators, alarms }) {
  const kv = (state, key) => state[`${key}_kv`] === null ? "unknown"
    : `${state[`${key}_kv`].toFixed(0)} kV (${state[`${key}_low_kv`].toFixed(0)} to ${state[`${key}_high_kv`].toFixed(0)})`;
  const judged = (asset, name, what, value, remark) => {
    const level = alarms.find((each) => each.asset === asset && each.name === name && each.active)?.severity ?? "";
    return [level, asset, what, value, `${SHAPES[level] ?? ""} ${remark}`.trim()];
  };
  return [
    ...Object.entries(transformers).map(([name, oil]) => judged(name, "oil_poor", "Oil breakdown voltage", kv(oil, "bdv"),
      oil.iec_60422_class ? `${oil.iec_60422_class} by IEC 60422, ${oil.water_ppm} ppm of water` : "")),
    ...Object.entries(insulators).map(([name, string]) => judged(name, "wash_due", "Flashover voltage", kv(string, "flashover"),
      string.wet_margin_pct === null ? "" : `margin ${string.wet_margin_pct.toFixed(0)} % when wet`)),
  ];
}

function show(status) {
  write($("site"), document.title = `bayguard · ${status.site}`);
  write($("clock"), clock(status.now_s, "medium"));
  showBreakers(status);
  showTable($("estimates"), ["Asset", "Quantity", "Estimate (90 % interval)", ""], estimates(status));

  const alarms = status.alarms.toSorted((a, b) => b.active - a.active || RANKS.indexOf(a.severity) - RANKS.indexOf(b.severity));
  const standing = alarms.filter((each) => each.active && each.state.endsWith("acknowledged"));
  write($("summary"), standing.length ? `${SHAPES[standing[0].severity]} ${standing.length} active alarm${standing.length > 1 ? "s" : ""}` : "No active alarms");
  showTable($("alarms"), ["Priority", "Asset", "State", "What, and what to do"], alarms.map((each) => [
    standing.includes(each) ? each.severity : "", `${SHAPES[each.severity]} ${each.severity}`, each.asset, each.state.replaceAll("_", " "),
    each.active ? `${each.message}. ${each.remedy}` : each.message === "Normal" ? each.name : `Cleared. ${each.message}`,
  ]));

  const health = (name, fault, normal) => [fault ? "medium" : "", name, fault ? `▲ ${fault}` : normal];
  showTable($("devices"), ["Device", "Health"], [
    ...Object.entries(status.devices).map(([name, each]) => health(name,
      each.fault && `${each.bad_points} of ${each.points} points are bad; ${each.fault}`, `${each.points} points, all good`)),
    health("MQTT broker", !status.broker_connected && `Not connected; ${status.undelivered_events} events wait`, "Connected"),
  ]);
}

function judgeAge() {
  const stale = Date.now() - heardMs > STALE_MS || Date.now() < heardMs;
  document.body.classList.toggle("stale", stale);
  if (stale) for (const { card } of breakers.values()) showVerdict(card, verdict());
}

async function poll() {
  const askedMs = Date.now(); // the wall clock, because it also runs while a phone sleeps
  try {
    const reply = await fetch("state.json", { signal: AbortSignal.timeout(STALE_MS) });
    show(await reply.json());
    heardMs = askedMs;
  } catch (error) {
    if (error instanceof SyntaxError) heardMs = -Infinity; // the server says that the agent is not deciding
  }
  judgeAge();
  setTimeout(poll, POLL_MS);
}

setInterval(judgeAge, 250);
document.addEventListener("visibilitychange", judgeAge);
poll();
