// Shows the report in #data. The user's text only ever goes in as text nodes and attributes.
"use strict";

const ROW_HEIGHT = 21;
const ROWS_AT_ONCE = 200;
const NARROWEST_FRAME = 0.0008;
const STEM_WIDTH = 0.9; // frames this wide only lead to where the cost divides
const HUES = [26, 205, 150, 48, 335, 180, 95, 228];

const $ = id => document.getElementById(id);
const report = JSON.parse($("data").textContent);
const columns = report.columns;
const functions = report.functions || [];
const state = {
	column: Math.max(0, columns.findIndex(column => column.name === report.event)),
	zoom: null,
	chosen: null,
	tab: "Source",
	search: "",
};

// ---- Elements and numbers ----

function element(tag, properties, ...children) {
	const made = Object.assign(document.createElement(tag), properties);
	made.append(...children.filter(child => child !== null && child !== undefined));
	return made;
}

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const count = value => value === undefined ? "" : value === null ? "\u2013" : grouped.format(value);
const percent = (part, whole) => whole && part ? (100 * part / whole).toFixed(2) + "%" : "";
const baseName = path => path.slice(path.lastIndexOf("/") + 1);
const nameOf = entry => entry.name + (entry.is_inlined ? " (inlined)" : "");
// Of "libz.so.1+0x3a40", a narrow column would show only the part that the next one has too.
const nameInModule = entry => entry.name.startsWith(entry.module + "+0x") ?
	entry.name.slice(entry.module.length) : nameOf(entry);
const selfOf = (entry, column = state.column) => entry.self_values?.[column];
const totalOf = entry => entry.total_values[state.column];
const totalTitle = () =>
	columns[state.column].total_quality === columns[state.column].quality ? "Total"
									      : "Total (estimated)";
const eventSum = () => columns[state.column].value;
const isMatch = entry => entry.name.toLowerCase().includes(state.search);

function takenShare(entry) {
	if (!entry.executed)
		return "";
	const share = 100 * entry.taken / entry.executed;
	const isMixed = entry.taken > 0 && entry.taken < entry.executed;
	return (isMixed ? Math.min(99.9, Math.max(0.1, share)) : share).toFixed(1) + "%";
}

function onActivate(target, action) {
	target.tabIndex = 0;
	target.onclick = action;
	target.onkeydown = event => event.key === "Enter" && action();
}

// ---- Tables ----
// A field has a `title`, a `value` for each row, and perhaps a `kind`, a `show` and a `whole`.

const textField = (title, value, kind = "") => ({ title, value, kind });
const countField = (title, value, show = count) => ({ title, value, show, kind: "number" });
const shareField = (title, value, whole) =>
	({ title, value, whole, kind: "number meter", show: part => percent(part, whole) });
const costFields = cost =>
	columns.map((column, i) => countField(column.name, row => cost(row, i)));

function cellOf(field, row) {
	const value = field.value(row);
	const text = field.show ? field.show(value, row) : value ?? "";
	const cell = element("td", { className: field.kind }, text);
	if (field.whole)
		cell.style.setProperty("--share", percent(value, field.whole) || "0%");
	if (field.kind.includes("name"))
		cell.title = text;
	return cell;
}

function tableOf(fields, rows, decorate = () => {}) {
	const titles = fields.map(field =>
		element("th", { className: field.show ? "number" : "" }, field.title));
	const body = element("tbody");
	for (const row of rows) {
		const line = element("tr", {}, ...fields.map(field => cellOf(field, row)));
		decorate(line, row);
		body.append(line);
	}
	return element("table", {}, element("thead", {}, element("tr", {}, ...titles)), body);
}

// `order` has the `title` of the field to sort by, its `direction` and a `limit`; it is updated.
function showSortable(holder, fields, rows, order, decorate) {
	const key = fields.find(field => field.title === order.title) || fields[0];
	const value = row => key.value(row) ?? (key.show ? -1 : "");
	const sorted = [...rows].sort((a, b) =>
		order.direction * (value(a) < value(b) ? -1 : value(a) > value(b) ? 1 : 0));
	const table = tableOf(fields, sorted.slice(0, order.limit), decorate);
	const change = changes => showSortable(holder, fields, rows, Object.assign(order, changes),
					       decorate);

	fields.forEach((field, i) => {
		const title = table.tHead.rows[0].cells[i];
		const direction = field === key ? -order.direction : field.show ? -1 : 1;
		const onclick = () => {
			change({ title: field.title, direction });
			holder.querySelector("th[aria-sort] button").focus({ preventScroll: true });
		};
		title.replaceChildren(element("button", { onclick }, field.title));
		if (field === key)
			title.setAttribute("aria-sort",
					   order.direction < 0 ? "descending" : "ascending");
	});
	holder.replaceChildren(table);
	const more = element("button", { hidden: rows.length <= order.limit }, "Show more");
	more.onclick = () => change({ limit: order.limit * 5 });
	holder.append(more);
}

const newOrder = title => ({ title, direction: -1, limit: ROWS_AT_ONCE });

function addSection(title) {
	const holder = element("div", { className: "scroll" });
	const bar = element("div", { className: "bar" }, element("h2", {}, title));
	document.querySelector("main").append(element("section", {}, bar, holder));
	return holder;
}

// ---- The flame graph ----

const root = { entry: { name: "all" }, totals: columns.map(column => column.value), children: [] };
const hues = new Map();

function buildTree() {
	const nodes = [root];
	for (const [parent, index, ...totals] of report.stacks) {
		const node = { parent: nodes[parent], entry: functions[index], totals };
		node.children = [];
		node.parent.children.push(node);
		nodes.push(node);
	}
	for (const node of nodes)
		node.children.sort((a, b) => a.entry.name < b.entry.name ? -1 : 1);
}

// Each module has a hue, and each of its functions a shade of that.
function hueOf(entry) {
	const module = entry.module ?? entry.name;
	if (!hues.has(module))
		hues.set(module, HUES[hues.size % HUES.length]);
	return hues.get(module) + [...entry.name.slice(0, 40)].reduce(
		(hash, letter) => (hash * 31 + letter.codePointAt(0)) % 23, 0) - 11;
}

function describeFrame(node) {
	const total = node.totals[state.column];
	return `${nameOf(node.entry)}: ${count(total)} ${columns[state.column].name}, ` +
		(percent(total, eventSum()) || "none") +
		(node.entry.module ? `, in ${node.entry.module}` : "");
}

function frameOf(node, depth, left, width) {
	const frame = element("div", { className: "frame", title: describeFrame(node) },
			      width > 0.012 ? nameOf(node.entry) : "");
	frame.style.cssText = `top: ${depth * ROW_HEIGHT}px; left: ${100 * left}%; ` +
		`width: ${100 * width}%; --hue: ${node === root ? 0 : hueOf(node.entry)}`;
	frame.classList.toggle("outer", node === root);
	if (state.search && node !== root && isMatch(node.entry))
		frame.classList.add("match");
	frame.onmouseenter = () => $("status").textContent = frame.title;
	onActivate(frame, () => {
		state.zoom = node;
		showGraphFromFork();
		if (node.entry.module)
			choose(node.entry);
	});
	frame.tabIndex = width > 0.012 ? 0 : -1;
	return frame;
}

// What lies under a match is not added again.
function matchedCost() {
	let sum = 0;
	for (const open = [...root.children]; open.length;) {
		const node = open.pop();
		if (isMatch(node.entry))
			sum += node.totals[state.column];
		else
			node.children.forEach(child => open.push(child));
	}
	return sum;
}

// Gives the depth of the last frame of the stem.
function showGraph() {
	const frames = document.createDocumentFragment();
	const outer = [];
	const whole = state.zoom.totals[state.column];
	let deepest = 0, stem = 0;

	for (let node = state.zoom.parent; node; node = node.parent)
		outer.unshift(node);
	for (const [depth, node] of outer.entries())
		frames.appendChild(frameOf(node, depth, 0, 1)).classList.add("outer");
	for (const open = [[state.zoom, outer.length, 0, 1]]; open.length;) {
		let [node, depth, left, width] = open.pop();
		frames.append(frameOf(node, depth, left, width));
		deepest = Math.max(deepest, depth);
		stem = width >= STEM_WIDTH ? Math.max(stem, depth) : stem;
		for (const child of node.children) {
			width = whole ? child.totals[state.column] / whole : 0;
			if (width >= NARROWEST_FRAME)
				open.push([child, depth + 1, left, width]);
			left += width;
		}
	}
	$("graph").replaceChildren(frames);
	$("graph").style.height = (deepest + 1) * ROW_HEIGHT + "px";
	$("reset").disabled = state.zoom === root;
	$("matches").textContent =
		state.search ? `${percent(matchedCost(), eventSum()) || "Nothing"} matched` : "";
	return stem;
}

// A real program's first twenty frames are all as wide as the graph, and would fill the view.
function showGraphFromFork() {
	$("graph-frame").scrollTop = (showGraph() - 1) * ROW_HEIGHT;
	$("status").textContent = "Click a frame to zoom in. Callers are above their callees" +
		($("graph-frame").scrollTop ? "; scroll up for the outermost." : ".");
}

function resetZoom() {
	state.zoom = root;
	showGraphFromFork();
}

// ---- Functions ----

const listed = functions.slice(0, report.function_count);
const functionOrder = newOrder("Self");

function showFunctions() {
	const rows = listed.filter(isMatch);
	const hasCalls = listed.some(entry => entry.calls !== null);
	const hasSpread = report.ranks && columns[state.column].name === report.event;
	const fields = [
		shareField("Self", selfOf, eventSum()),
		countField(columns[state.column].name, selfOf),
		report.has_call_paths && shareField(totalTitle(), totalOf, eventSum()),
		hasCalls && countField("Calls", entry => entry.calls),
		textField("Function", nameInModule, "code name"),
		textField("Module", entry => entry.module, "faint"),
		...(hasSpread ? ["min", "mean", "max"] : [])
			.map(key => countField(key, entry => entry[key])),
	].filter(Boolean);

	$("function-count").textContent = state.search ?
		`${count(rows.length)} of ${count(listed.length)}` : count(rows.length);
	showSortable($("functions"), fields, rows, functionOrder, (line, entry) => {
		line.classList.toggle("chosen", entry === state.chosen);
		line.entry = entry;
		onActivate(line, () => choose(entry));
	});
}

// Rows of code, with a remark wherever `remarkOf` gives one, and tinted by their cost.
function listingOf(entry, rows, place, text, remarkOf) {
	const calls = row => (row.calls ?? []).filter(totalOf)
		.map(call => ({ remark: `  \u21b3 ${nameOf(call)}: ${count(totalOf(call))}` }));
	const shown = rows.flatMap((row, i) =>
		[...remarkOf(row, rows[i - 1]).map(remark => ({ remark })), row, ...calls(row)]);
	const table = tableOf([
		countField(columns[state.column].name, row => selfOf(row) || undefined),
		countField("Taken", row => row, takenShare),
		{ ...place, kind: "number faint", show: value => value ?? "" },
		textField("", row => row.remark ?? text(row), "code"),
	], shown, (line, row) => {
		const share = (selfOf(row) || 0) / (selfOf(entry) || 1);
		line.className = row.remark ? "faint" : share ? "hot" : "";
		line.style.setProperty("--share", 0.04 + 0.42 * share);
		line.share = share;
		line.title = (row.self_values || [])
			.map((value, i) => `${count(value)} ${columns[i].name}`).join("\n");
	});
	table.className = "listing";
	return table;
}

function sourceOf(entry) {
	const place = countField("Line", row => row.line);
	return listingOf(entry, entry.lines, place, row => row.text, (row, before) => {
		if (row.file !== before?.file)
			return [row.file ?? "(no line)"];
		return row.line === before.line + 1 ? [] : ["\u22ef"];
	});
}

function instructionsOf(entry) {
	const text = row => (row.text ?? "") + (row.target ? ` <${row.target}>` : "");
	const place = countField("Address", row => row.address);
	return listingOf(entry, entry.instructions, place, text, (row, before) => {
		const remarks = row.follows_gap ? ["\u22ef"] : [];
		const isSameLine = other => other?.line === row.line && other?.file === row.file;
		if (row.line && !isSameLine(before))
			remarks.push(`; ${baseName(row.file)}:${row.line}  ` +
				     (entry.lines.find(isSameLine)?.text?.trim() ?? ""));
		return remarks;
	});
}

const arcsOf = (entry, end) => report.arcs.filter(arc => functions[arc[end]] === entry);

function callsOf(entry) {
	const rowsOf = (role, end) => arcsOf(entry, end)
		.map(arc => ({ role, other: functions[arc[1 - end]], total: arc[2 + state.column],
			       calls: arc[arc.length - 1] }))
		.sort((a, b) => b.total - a.total || b.calls - a.calls);
	return tableOf([
		textField("", row => row.role, "faint"),
		report.has_call_paths && shareField(totalTitle(), row => row.total, eventSum()),
		report.has_call_paths && countField(columns[state.column].name, row => row.total),
		countField("Calls", row => row.calls),
		textField("Function", row => nameOf(row.other), "code name"),
	].filter(Boolean), [...rowsOf("called by", 1), ...rowsOf("calls", 0)],
	(line, row) => onActivate(line, () => choose(row.other)));
}

function showDetail() {
	const entry = state.chosen;
	const views = new Map([
		["Source", entry.lines?.some(line => line.text !== null) && sourceOf],
		["Assembly", entry.instructions?.length && instructionsOf],
		["Calls", arcsOf(entry, 0).length + arcsOf(entry, 1).length && callsOf],
	]);
	const tab = [state.tab, ...views.keys()].find(name => views.get(name));

	$("detail-title").textContent = $("detail-title").title = nameOf(entry);
	$("tabs").replaceChildren(...[...views].map(([name, view]) => {
		const button = element("button", { disabled: !view, role: "tab" }, name);
		button.setAttribute("aria-selected", name === tab);
		button.onclick = () => { state.tab = name; showDetail(); };
		return button;
	}));
	$("detail").replaceChildren(tab ? views.get(tab)(entry) : element("p", {},
		"Only the dearest functions have their code here; use 'tare report --annotate'."));

	const hottest = [...$("detail").querySelectorAll(".hot")]
		.reduce((best, line) => best && best.share >= line.share ? best : line, null);
	$("detail").scrollTop = hottest ? hottest.offsetTop - $("detail").clientHeight / 2 : 0;
}

function choose(entry) {
	state.chosen = entry;
	for (const line of $("functions").querySelectorAll("tbody tr"))
		line.classList.toggle("chosen", line.entry === entry);
	showDetail();
}

// ---- Branches, frames and ranks ----

function showBranches() {
	const targetOf = branch => (branch.targets[0]?.name ?? "") +
		(branch.target_count > 1 ? `, and ${branch.target_count - 1} more` : "");
	const shareOf = branch => branch.kind === "conditional" && branch.executed ?
		branch.taken / branch.executed : undefined;
	const fields = [
		countField("Executed", branch => branch.executed),
		countField("Taken", shareOf,
			   (share, branch) => share === undefined ? "" : takenShare(branch)),
		...costFields(selfOf).filter(field => field.title.includes("branch-misses")),
		textField("Kind", branch => branch.kind, "faint"),
		textField("Branch", branch => branch.name, "code"),
		textField("Target", targetOf, "code"),
	];
	showSortable(addSection("Hot branches"), fields, report.branches, newOrder("Executed"));
}

function showTimeline(timeline) {
	const isTime = timeline.axis === "time";
	const unit = isTime ? "ms" : timeline.axis;
	const length = value =>
		isTime && value !== undefined ? (value / 1e6).toFixed(3) : count(value);
	const fieldsOf = whole => [
		shareField("Share", region => region.total, whole),
		countField("Total", region => region.total, length),
		countField("Self", region => region.self, length),
		countField("Mean per frame", region => region.mean_per_frame, length),
		countField("Calls", region => region.calls),
		textField("Region", region => region.name, "code"),
	];
	let title = `Regions of ${timeline.file}, in ${unit} (${timeline.quality})`;

	if (timeline.frames)
		title += `: ${count(timeline.frames)} frames, ` + ["median", "p99", "max"]
			.map(key => `${key} ${length(timeline[key])}`).join(", ");
	showSortable(addSection(title), fieldsOf().slice(1), timeline.regions, newOrder("Total"));
	for (const frame of timeline.slowest) {
		const rest = { name: "(in no region)", self: frame.outside_regions };
		addSection(`Frame ${frame.number} took ${length(frame.total)} ${unit}`)
			.append(tableOf(fieldsOf(frame.total), [...frame.regions, rest]));
	}
}

function showRanks() {
	const valueOf = name => rank => rank.events.find(event => event.name === name)?.value;
	showSortable(addSection("Ranks"), [
		...report.events.map(event => countField(event.name, valueOf(event.name))),
		countField("Rank", rank => rank.rank),
		textField("Host", rank => rank.host),
		textField("File", rank => rank.file, "code"),
	], report.ranks, newOrder());
}

// ---- The page ----

function showEvents() {
	$("events").replaceChildren(...report.events.map(event => {
		const column = columns.findIndex(each => each.name === event.name);
		const button = element("button", { title: event.reason ?? "" },
			element("b", {}, event.value === null ? "not counted" : count(event.value)),
			event.name + " ", element("span", { className: "faint" }, event.quality));
		button.disabled = column < 0 || !listed.length;
		button.setAttribute("aria-pressed", column === state.column);
		button.onclick = () => {
			state.column = column;
			showProfile();
		};
		return button;
	}));
}

function showProfile() {
	const column = columns[state.column];

	showEvents();
	$("graph-title").textContent =
		(report.has_call_paths ? "Flame graph" : "Modules and functions") +
		`, by ${column.name} (${column.total_quality ?? column.quality})`;
	showGraphFromFork();
	showFunctions();
	showDetail();
}

function showHeader() {
	const hasEstimate = columns.some(column => column.quality === "estimated");
	const kinds = { exact: hasEstimate ? "Profile" : "Exact profile", trace: "Trace",
			timeline: "Timeline", sampled: `${count(report.samples)} samples` };
	const title = report.command?.join(" ") || report.file || "tare report";

	$("title").textContent = title.length > 200 ? title.slice(0, 200) + "\u2026" : title;
	document.title = `${$("title").textContent} \u2013 tare`;
	$("subtitle").textContent = [
		kinds[report.mode], report.backend && `${report.backend} backend`, report.host,
		report.ranks && `${report.ranks.length} files`,
		report.signal && `killed by signal ${report.signal}`,
	].filter(Boolean).join(" \u00b7 ");
	$("notes").append(...report.notes.map(note => element("p", { className: "note" }, note)));
}

function startTheme() {
	const { dataset } = document.documentElement;
	const system = matchMedia("(prefers-color-scheme: dark)");

	system.onchange = () => dataset.theme = system.matches ? "dark" : "light";
	system.onchange();
	$("theme").onclick = () => dataset.theme = dataset.theme === "dark" ? "light" : "dark";
}

function startProfile() {
	buildTree();
	const program = listed.find(entry => entry.name === "main");
	for (const entry of program ? [program, ...listed] : listed)
		hueOf(entry);
	Object.assign(state, { zoom: root, chosen: listed[0] });
	$("graph-section").hidden = $("split").hidden = false;
	$("reset").onclick = resetZoom;
	$("search").oninput = () => {
		state.search = $("search").value.toLowerCase();
		showGraph();
		showFunctions();
	};
	document.onkeydown = event => {
		if (event.target === $("search"))
			return;
		if (event.key === "Escape") {
			resetZoom();
		} else if (event.key === "/") {
			event.preventDefault();
			$("search").focus();
		}
	};
	showProfile();
}

startTheme();
showHeader();
if (listed.length && columns.length)
	startProfile();
else if (report.mode !== "timeline")
	showEvents();
if (report.branches?.length)
	showBranches();
report.timelines?.forEach(showTimeline);
if (report.ranks)
	showRanks();
