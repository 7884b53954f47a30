// call_graph.js TYPESCRIPT FILE: prints, as JSON, what FILE's text says of its declared functions.
//
// `lines` has the first and last line of each. `callers` has those that are only ever called by
// name, with the functions that hold such calls: no other can be their caller. There, "" stands
// for any function that is no declaration.
'use strict';
const fs = require('fs');
const ts = require(process.argv[2]);

const text = fs.readFileSync(process.argv[3], 'utf8');
const file = ts.createSourceFile('file.js', text, ts.ScriptTarget.Latest, true);
const lines = new Map();
const callers = new Map();
const passedAround = new Set();
const borrowed = new Set(); // Names that a function which is no declaration may get.

const lineOf = (position) => file.getLineAndCharacterOfPosition(position).line + 1;
const add = (map, key, value) => map.set(key, [...(map.get(key) ?? []), value]);

function visit(node, holder) {
  if (ts.isFunctionDeclaration(node)) {
    holder = node.name.text;
    add(lines, holder, [lineOf(node.getStart()), lineOf(node.end)]);
  } else if (ts.isFunctionLike(node)) {
    holder = '';
    const name = node.name ?? node.parent.name ?? node.parent.left?.name ?? node.parent.left;
    borrowed.add(name?.text);
  } else if (ts.isIdentifier(node) && !(ts.isFunctionDeclaration(node.parent))) {
    if (ts.isCallExpression(node.parent) && node.parent.expression === node) {
      add(callers, node.text, holder);
    } else {
      passedAround.add(node.text);
    }
  }
  ts.forEachChild(node, (child) => { visit(child, holder); });
}

visit(file, '');
console.log(JSON.stringify({
  lines: Object.fromEntries([...lines].filter(([name]) => !borrowed.has(name))),
  callers: Object.fromEntries([...callers]
    .filter(([name]) => lines.has(name) && !passedAround.has(name))
    .map(([name, holders]) => [name, [...new Set(holders)]])),
}));
