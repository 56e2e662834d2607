// The schema as a list of types, each linked to those that it uses.

const INTROSPECTION = `{
  __schema {
    types {
      name description
      fields { name description args { ...Input } type { ...Type } }
      inputFields { ...Input }
      enumValues { name description }
    }
  }
}
fragment Input on __InputValue { name description defaultValue type { ...Type } }
fragment Type on __Type { kind name ofType { kind name ofType { kind name ofType { kind name } } } }`;

function element(tag, children, properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function typeName(type) {
  if (type.kind === "NON_NULL") return [...typeName(type.ofType), "!"];
  if (type.kind === "LIST") return ["[", ...typeName(type.ofType), "]"];
  const open = () => {
    Object.assign(document.getElementById(`type-${type.name}`), { open: true, hidden: false });
  };
  return [element("a", [type.name], { href: `#type-${type.name}`, onclick: open })];
}

function signature({ name, args = [], type, defaultValue }) {
  const inputs = args.flatMap((input, place) => [place ? ", " : "(", ...signature(input)]);
  return [
    name,
    ...(inputs.length ? [...inputs, ")"] : []),
    ...(type ? [": ", ...typeName(type)] : []),
    defaultValue && defaultValue !== "null" ? ` = ${defaultValue}` : "",
  ];
}

const meaning = ({ description }) => (description ? [element("p", [description])] : []);
const isOwn = ({ name }) => !name.startsWith("_");

function entry(type) {
  const members = (type.fields ?? type.inputFields ?? type.enumValues ?? []).filter(isOwn);
  const lines = members.flatMap((each) => [element("code", signature(each)), ...meaning(each)]);
  const parts = [element("summary", [type.name]), ...meaning(type), ...lines];
  return element("details", parts, { id: `type-${type.name}`, open: type.name === "Query" });
}

export async function showSchema(ask, list, find) {
  const { data } = await ask({ query: INTROSPECTION });
  const key = ({ name }) => (name === "Query" ? "" : name);
  const types = data.__schema.types.filter(isOwn).sort((a, b) => key(a).localeCompare(key(b)));
  list.append(...types.map(entry));
  find.addEventListener("input", () => {
    const words = find.value.trim().toLowerCase();
    for (const each of list.children) each.hidden = !each.textContent.toLowerCase().includes(words);
  });
}
