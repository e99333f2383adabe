// Sends the secret that owns this browser's workspace, and creates it on the first visit.
// It is in localStorage, because a cookie is also sent to servers on this host's other ports.
const STORAGE_KEY = "dman-workspace-secret";

export default function ({ setStateValue }) {
  const bytes = crypto.getRandomValues(new Uint8Array(32));
  let secret = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  try {
    secret = localStorage.getItem(STORAGE_KEY)?.match(/^[0-9a-f]{64}$/)?.[0] ?? secret;
    localStorage.setItem(STORAGE_KEY, secret);
  } catch {
    // The browser blocks site data, so the workspace lasts until the next reload.
  }
  setStateValue("secret", secret);
}
