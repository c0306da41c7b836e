// What GET session last said: operator, version, timezone, modalities, is_kiosk, demo_screen,
// walk_up and badge_sheets.
export const session = { operator: null };

const ROLES = ["viewer", "desk", "admin"];

/** Pages use this only to hide what would be refused. The server decides. */
export function can(role) {
  return ROLES.indexOf(session.operator?.role) >= ROLES.indexOf(role);
}
