"use strict";
// A log's text only ever enters the page as text nodes.
const byId = (id) => document.getElementById(id);
const tableParts = JSON.parse(byId("data").textContent);
const rowsOf = (table) =>
  tableParts.flatMap((part) => part[table] ?? []).flatMap((columns) => {
    const names = Object.keys(columns);
    return columns[names[0]].map((_, row) => Object.fromEntries(names.map((name) => [name, columns[name][row]])));
  });
const rounds = rowsOf("rounds").map((round) => ({ ...round, entries: new Map(), marks: [] }));
const roundsById = new Map(rounds.map((round) => [round.round_id, round]));
const marks = new Map();
const roundOfEntry = new Map();
for (const entry of rowsOf("entries")) {
  roundOfEntry.set(entry.anchor, roundsById.get(entry.round_id));
  roundsById.get(entry.round_id).entries.set(entry.sequence, { ...entry, marks: [] });
}
for (const mark of rowsOf("marks")) {
  mark.round = roundsById.get(mark.round_id);
  mark.fate = mark.kept === null ? "unknown" : mark.kept ? "kept" : "lost";
  mark.round.marks.push(mark);
  mark.round.entries.get(mark.sequence)?.marks.push(mark);
  marks.set(mark.anchor, mark);
}
const VIA = { queue: "typed in mid-turn", choice: "chose", answer: "answered", refusal: "refusing a tool", plan: "approved plan" };
let current = rounds[0];
let selected = null;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const spaced = (name) => name.replaceAll("_", " ");

function filter() {
  const name = byId("class").value;
  const fate = byId("fate").value;
  const query = byId("search").value.trim();
  const pattern = query && new RegExp(`(${query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
  const found = (text) => !pattern || pattern.test(text ?? "");
  const ofClass = (mark) => !name || mark.classes.includes(name) || name === (mark.is_detail ? "details" : "statements");
  const ofFate = (mark) => !fate || (fate === "needed" ? mark.needed && mark.fate === "lost" : mark.fate === fate);
  const mark = (one) => ofClass(one) && ofFate(one) && found(one.text);
  const entry = (one) =>
    one.marks.some(mark) || (!name && !fate && (pattern ? found(one.text) : one.kind !== "tool_call"));
  return { active: Boolean(name || fate || query), pattern, mark, entry };
}

function withFinds(text, pattern) {
  const parts = pattern ? text.split(pattern) : [text];
  return parts.map((part, at) => (at % 2 ? element("span", "found", part) : part));
}

// Agents write Markdown. Its code, bold and headings are shown as such, and all else stays as it was typed.
function readable(text, pattern) {
  return text.split(/(`[^`\n]+`|\*\*[^*\n]+\*\*|^#{1,6} .+)/m).flatMap((part, at) => {
    if (at % 2 === 0) return withFinds(part, pattern);
    if (part[0] === "`") return element("code", "", ...withFinds(part.slice(1, -1), pattern));
    return element("b", "", ...readable(part[0] === "#" ? part.replace(/^#+ /, "") : part.slice(2, -2), pattern));
  });
}

function markElement(mark, pattern) {
  const text = mark.text ?? `[${spaced(mark.classes[0])}: masked]`;
  const made = element("mark", mark.fate, ...(mark.is_detail ? withFinds : readable)(text, pattern));
  made.id = mark.anchor;
  made.tabIndex = 0;
  made.setAttribute("role", "link");
  made.title = `${mark.fate}: ${mark.classes.map(spaced).join(", ")}`;
  if (mark.judge) made.dataset.judge = mark.judged_as ?? "no class";
  return made;
}

// Marks go in place, sentences first. One that overlaps another, or whose text is not shown, goes below its event.
function entryElement(entry, wanted) {
  const placed = [];
  const apart = [];
  for (const mark of entry.marks.filter(wanted.mark)) {
    const overlaps = (start) => placed.some((other) => start < other.end && start + mark.text.length > other.start);
    let start = mark.text ? entry.text.indexOf(mark.text) : -1;
    while (start >= 0 && overlaps(start)) start = entry.text.indexOf(mark.text, start + 1);
    if (start < 0) apart.push(markElement(mark, wanted.pattern));
    else placed.push({ start, end: start + mark.text.length, mark });
  }
  const words = element("div", "words");
  const between = (start, end) => {
    // A detail may stand inside a code span, which is then closed before its mark and opened again after it.
    const text = entry.text.slice(start, end);
    if (entry.tool) return withFinds(text, wanted.pattern);
    const opened = start > 0 && entry.text.slice(entry.text.lastIndexOf("\n", start) + 1, start).split("`").length % 2 === 0;
    const whole = (opened ? "`" : "") + text;
    const unclosed = end !== undefined && whole.slice(whole.lastIndexOf("\n") + 1).split("`").length % 2 === 0;
    return readable((whole + (unclosed ? "`" : "")).replace(/^``(?!`)|(?<!`)``$/g, ""), wanted.pattern);
  };
  let end = 0;
  for (const one of placed.sort((a, b) => a.start - b.start)) {
    words.append(...between(end, one.start), markElement(one.mark, wanted.pattern));
    end = one.end;
  }
  words.append(...between(end));
  const said = [entry.speaker, entry.kind === "thinking" && "thinking", VIA[entry.via]].filter(Boolean).join(", ");
  const head = entry.tool ? entry.tool + (entry.failed ? " (failed)" : "") : said + (entry.question ? `: ${entry.question}` : "");
  const below = apart.length ? element("div", "apart", ...apart) : null;
  const made = element("div", `entry ${entry.speaker} ${entry.kind}`, element("small", "", head), words, below);
  made.id = entry.anchor;
  return made;
}

function tally(round, isDetail, noun) {
  const theirs = round.marks.filter((mark) => Boolean(mark.is_detail) === isDetail && !(mark.judge && !mark.judged_as));
  const lost = theirs.filter((mark) => mark.fate === "lost").length;
  return round.unknown_reason ? counted(theirs.length, noun) : `${lost} of ${counted(theirs.length, noun)} lost`;
}

function draw() {
  const wanted = filter();
  byId("rounds").replaceChildren(
    ...rounds.map((round) => {
      const matches = wanted.active && [...round.entries.values()].filter(wanted.entry).length;
      const link = element("a", "", `Round ${round.round}`, wanted.active && element("small", "", ` ${matches} found`));
      link.href = `#round-${round.round}`;
      if (round === current) link.setAttribute("aria-current", "page");
      return link;
    }),
  );
  const sizes = `${current.span_chars.toLocaleString("en")} characters cut to ${current.summary_chars?.toLocaleString("en")}`;
  byId("facts").textContent = [
    current.timestamp && `${current.timestamp.slice(0, 16).replace("T", " ")} UTC`,
    current.model,
    current.trigger,
    current.unknown_reason ? `unknown: ${spaced(current.unknown_reason)}` : sizes,
    tally(current, false, "statement"),
    tally(current, true, "detail"),
    ...new Set(current.marks.map((mark) => mark.judge && `judge: ${mark.judge}`)),
  ].filter(Boolean).join(" · ");

  const span = document.createDocumentFragment();
  let skipped = 0;
  const tellSkipped = () => {
    if (skipped && !wanted.active) span.append(element("p", "skipped", counted(skipped, "other tool call")));
    skipped = 0;
  };
  for (const entry of current.entries.values()) {
    if (wanted.entry(entry)) {
      tellSkipped();
      span.append(entryElement(entry, wanted));
    } else skipped += 1;
  }
  tellSkipped();
  const nothing = wanted.active ? "Nothing in this round matches." : "The log does not show what this round cut.";
  byId("span").replaceChildren(span.childNodes.length ? span : element("p", "note", nothing));
  select(null);
}

// A detail is matched as it stands, so its passage is the summary's line that has most of it.
function closestPassage(mark) {
  if (!mark.is_detail) return mark.passage;
  const words = mark.text?.toLowerCase().match(/[\p{L}\p{N}_]{2,}/gu) ?? [];
  let best = null;
  let most = words.join("").length / (mark.kept ? 100 : 2);
  for (const line of mark.round.summary?.split("\n") ?? []) {
    const held = words.filter((word) => line.toLowerCase().includes(word)).join("").length;
    if (held > most) [best, most] = [line.trim(), held];
  }
  return best;
}

function drawSummary(passage) {
  const box = byId("summary");
  const text = current.summary ?? "It cannot be read, so nothing here counts as kept or lost.";
  const start = passage ? text.indexOf(passage) : -1;
  if (start < 0) return box.replaceChildren(...readable(text || "This cut left no summary.", filter().pattern));
  const closest = element("mark", "closest", ...readable(passage));
  box.replaceChildren(...readable(text.slice(0, start)), closest, ...readable(text.slice(start + passage.length)));
  box.scrollTop = closest.offsetTop - box.clientHeight / 3;
}

function verdict(mark) {
  if (mark.fate === "unknown") return mark.judge ? "No statement" : "Unknown";
  if (mark.is_detail) return mark.kept ? "Kept" : "Lost";
  if (mark.judged_as) return { kept: "Kept", partial: "Partly lost", lost: "Lost" }[mark.judged_as];
  if (mark.quoted) return "Kept, nearly word for word";
  return `Probably ${mark.fate} (${Math.round(100 * mark.p_conveyed)}% that it is conveyed)`;
}

function select(mark) {
  if (selected) byId(selected.anchor)?.removeAttribute("aria-current");
  selected = mark;
  byId("card").hidden = !mark;
  if (!mark) return drawSummary(null);
  const passage = closestPassage(mark);
  const close = element("button", "", "×");
  close.setAttribute("aria-label", "Close");
  close.onclick = () => select(null);
  const link = element("a", "", "link");
  link.href = `#${mark.anchor}`;
  byId("card").replaceChildren(
    ...[
      close,
      element("p", "", element("b", { kept: "good", lost: "bad" }[mark.fate], verdict(mark)), ` · ${mark.classes.map(spaced).join(", ")}`),
      mark.needed && element("p", "", "The agent used it again soon after the cut."),
      mark.judge && element("p", "", `The judge (${mark.judge}) says: `, element("b", "", mark.judged_as ?? "it has no class")),
      mark.fate !== "unknown" && (mark.is_detail || mark.p_conveyed !== null) && element("small", "", passage ? "Closest in the summary" : "No passage of the summary comes close."),
      passage && element("blockquote", "", ...readable(passage)),
      element("p", "note", link, " · ", element("code", "", mark.address)),
    ].filter(Boolean),
  );
  drawSummary(passage);
  const shown = byId(mark.anchor);
  shown?.setAttribute("aria-current", "true");
  shown?.focus({ preventScroll: true });
  shown?.scrollIntoView({ block: "nearest" });
}

function follow() {
  const anchor = location.hash.slice(1);
  const mark = marks.get(anchor);
  const round = mark?.round ?? roundOfEntry.get(anchor) ?? rounds.find((one) => anchor === `round-${one.round}`) ?? current;
  const hidden = mark ? !filter().mark(mark) : roundOfEntry.has(anchor) && filter().active;
  if (hidden) byId("controls").reset();
  if (hidden || round !== current || !byId("span").firstChild) {
    current = round;
    draw();
  }
  byId("span").querySelector(".entry[aria-current]")?.removeAttribute("aria-current");
  if (mark) select(mark);
  else if (roundOfEntry.has(anchor)) {
    byId(anchor)?.setAttribute("aria-current", "true");
    byId(anchor)?.scrollIntoView({ block: "center" });
  }
}

function go(anchor) {
  location.replace(`#${anchor}`);
  follow();
}

function step(by) {
  const shown = [...byId("span").querySelectorAll("mark")];
  const at = shown.findIndex((one) => one.id === selected?.anchor);
  const next = shown[at < 0 ? 0 : at + by];
  if (next) go(next.id);
}

function turn(by) {
  const round = rounds[rounds.indexOf(current) + by];
  if (round) go(`round-${round.round}`);
}

const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  "]": () => turn(1),
  "[": () => turn(-1),
  "/": () => byId("search").focus(),
  Escape: () => select(null),
};
addEventListener("hashchange", follow);
addEventListener("keydown", (event) => {
  if (event.target.matches("#span mark") && event.key === "Enter") return go(event.target.id);
  if (event.target.matches("input, select") || event.metaKey || event.ctrlKey !== event.altKey) return;
  if (!Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
});
byId("span").addEventListener("click", (event) => {
  const mark = event.target.closest("mark");
  if (mark) go(mark.id);
});
byId("controls").addEventListener("input", draw);
byId("controls").addEventListener("submit", (event) => {
  event.preventDefault();
  step(1);
});
byId("after").open = !matchMedia("(max-width: 50rem)").matches;
follow();
