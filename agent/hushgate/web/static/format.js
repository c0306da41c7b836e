// Times and numbers in words. The API gives times in the site's zone, and they are shown so.

const DAY = { weekday: "short", day: "numeric", month: "short", year: "numeric", timeZone: "UTC" };

/** "2030-01-31" or "2030-01-31T09:05:00+01:00" as "Thu 31 Jan 2030". */
export function day(text) {
  return new Date(text.slice(0, 10)).toLocaleDateString("en-GB", DAY).replace(",", "");
}

export function clock(text) {
  return text.slice(11, 16);
}

export function moment(text) {
  return `${day(text)}, ${clock(text)}`;
}

export function counted(count, noun, plural = `${noun}s`) {
  return `${count.toLocaleString("en-GB")} ${count === 1 ? noun : plural}`;
}

export function headcount(count) {
  return counted(count, "person", "people");
}

/** "out_of_hours" as "Out of hours". */
export function inWords(reason) {
  return reason[0].toUpperCase() + reason.slice(1).replaceAll("_", " ");
}
