// The labels as the person has left them, and the file that holds them. Nothing here touches the page.
class Labels {
  constructor(data) {
    this.data = data;
    this.clusterNames = data.clusters.map((cluster) => cluster.name);
    this.typical = new Set(data.typical);
    this.leftOut = new Set();
    // A clip's own label outranks its cluster's name. An earlier one that is not the cluster's name is its own.
    const named = new Set(data.clusters.flatMap((cluster) => cluster.named));
    this.own = new Map(data.rows.filter((row) => row.key && !named.has(row.key)).map((row) => [row.key, row.label]));
    for (const [key, label] of this.own) {
      if (label === data.ignored && !this.typical.has(key)) {
        this.own.delete(key);
        this.leftOut.add(key);
      }
    }
  }

  // Each clip's label by key, where "" is none.
  byClip() {
    const labels = new Map();
    this.data.clusters.forEach((cluster, at) => {
      const name = this.clusterNames[at];
      for (const key of name === cluster.name ? cluster.named : [...cluster.named, ...cluster.typical]) labels.set(key, name);
    });
    for (const [key, label] of this.own) if (label) labels.set(key, label);
    // A typical clip gets no row, because to ignore it would be to ignore all that it speaks for.
    for (const key of this.leftOut) labels.set(key, this.typical.has(key) ? "" : this.data.ignored);
    return labels;
  }

  rows() {
    const earlierPaths = new Map(this.data.rows.map((row) => [row.key, row.path]));
    const keyed = [...this.byClip()]
      .filter(([, label]) => label)
      .map(([key, label]) => ({ path: earlierPaths.get(key) ?? this.data.clips[key].path, label, key }));
    // Sorted, so that the file's diffs show only what changed.
    const order = (row) => `${row.path}\0${row.key}`;
    const rows = [...keyed, ...this.data.rows.filter((row) => !row.key)];
    return rows.sort((first, second) => (order(first) > order(second)) - (order(first) < order(second)));
  }

  csv() {
    const lines = [["path", "label", "key"], ...this.rows().map((row) => [row.path, row.label, row.key ?? ""])];
    return "\ufeff" + lines.map((cells) => cells.map((cell) => this.cell(cell)).join(",") + "\r\n").join("");
  }

  // As ncd/core/tables.py writes it, so that a spreadsheet never takes text for a formula.
  cell(text) {
    const guarded = this.data.formulaStarts.includes(text.replace(/^'+/, "")[0]) ? `'${text}` : text;
    return /[",;\t\r\n]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
  }

  names() {
    const names = new Set([...this.data.known, ...this.data.recordingClasses, ...this.clusterNames, ...this.rows().map((row) => row.label)]);
    return [...names].filter((name) => name && name !== this.data.ignored).sort();
  }

  // Components are the known classes followed by the clusters.
  componentName(component) {
    const cluster = component - this.data.known.length;
    return cluster < 0 ? this.data.known[component] : this.clusterNames[cluster] || `Cluster ${cluster + 1}`;
  }
}
