// Routes live in the URL fragment, so the server serves one page and a proxy may use any prefix.

/** @param {string} path @param {Query} query empty values are left out */
export function withQuery(path, query = {}) {
  const pairs = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const text = pairs.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`);
  return path + (pairs.length ? `?${text.join("&")}` : "");
}

/** @param {string} path @param {Query} [query] */
export function link(path, query) {
  return withQuery(`#/${path}`, query);
}

/** @param {JobName} job @param {Query} [query] */
export function jobLink(job, query) {
  return link(`jobs/${encodeURIComponent(job.id)}`, {owner: job.owner, ...query});
}

/** @param {string} key `@OWNER/ID`, or a bare id @returns {JobName} */
export function jobOfKey(key) {
  const [, owner = null, id = key] = /^@([^/]+)\/(.+)$/.exec(key) ?? [];
  return {owner, id};
}

/**
 * Returns a link to a file. If the file is the open one, the link keeps the selected project.
 * @param {string} path of a memory or a skill's file @param {Query} [query]
 */
export function fileLink(path, query) {
  const project = projectOf(path);
  return link(/^\/(memories|stores)/.test(path) ? "memory" : "skills", {path, project, ...query});
}

/** @param {string} path @returns {string | null} the project whose view of this file is open */
export function projectOf(path) {
  const {query} = currentRoute();
  return query.get("path") === path ? query.get("project") : null;
}

export function currentRoute() {
  const [, section, name, query] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  const route = {section: section || "jobs", name, query: new URLSearchParams(query)};
  try {
    return {...route, name: decodeURIComponent(name)};
  } catch {
    return route;
  }
}

/** Shows the page at `address`, and redraws it if it is already the current page. */
export function go(address = location.hash) {
  if (address === location.hash) dispatchEvent(new Event("hashchange"));
  else location.hash = address;
}

/**
 * Stores a page's state in the URL without redrawing the page.
 * @param {string} address
 */
export function remember(address) {
  history.replaceState(null, "", address);
}
