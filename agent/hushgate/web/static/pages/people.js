// #/people searches, #/people/new adds someone with a card or code, #/people/ID is one person,
// and #/people/ID/badge gives them another badge.
import { stylesheet } from "../dom.js";
import { peopleList } from "./people/list.js";
import { newPerson, personPage } from "./people/person.js";

await stylesheet("pages/people.css");

export default function people({ path: [id, part], signal }) {
  if (!id) return peopleList(signal);
  return id === "new" ? newPerson(signal) : personPage(encodeURIComponent(id), part, signal);
}
