// Keeping the list's settings in the page's address, so that they survive Back and Reload, and can be shared.

export function readState(defaults) {
  const given = new URLSearchParams(location.search);
  return Object.fromEntries(Object.entries(defaults).map(([key, value]) => [key, given.get(key) ?? value]));
}

export function writeState(state, defaults) {
  const address = new URL(location.href);
  address.search = new URLSearchParams(Object.entries(state).filter(([key, value]) => String(value) !== defaults[key]));
  try {
    history.replaceState(null, "", address);
  } catch {
    // A sandboxed preview may not change its address. The list works all the same.
  }
}
