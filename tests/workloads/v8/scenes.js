// scenes.js SECONDS SCENE...: plays each scene for that much CPU time, under a function of its name.
'use strict';
const cluster = require('cluster');
const { once } = require('events');
const path = require('path');
const v8 = require('v8');
const vm = require('vm');
const { Worker } = require('worker_threads');

const seconds = Number(process.argv[2]);

function burn() {
  let sum = 0;
  for (let i = 0; i < 100000; i++) sum = (sum * 31 + i) & 0xffffff;
  return sum;
}

function timer() {
  const start = process.cpuUsage();
  return () => {
    const { user, system } = process.cpuUsage(start);
    return user + system < seconds * 1e6;
  };
}

function repeat(...functions) {
  for (const isRunning = timer(); isRunning();) {
    for (const each of functions) each(burn);
  }
}

// A function of that name, in a script whose name is the very string given.
function compile(name, filename) {
  const source = `(function ${name}(callee) { return callee() + 1; })`;
  return new vm.Script(source, { filename }).runInThisContext();
}

class Cart {
  constructor() { this.sum = burn(); }
  total() { return burn() + this.sum; }
  get price() { return burn() + this.sum; }
}

const shop = { aisles: {} };
shop.aisles.restockEverything = function () { return burn() + 1; };

async function afterAwait() {
  await null;
  return burn() + 1;
}

// (func (export "spin") (param $n i32) (loop (br_if 0 (local.tee $n (i32.sub (local.get $n) 1)))))
// (func (export "back") (call $imported))
const WASM = Buffer.from([
  '0061736d01000000', // The header.
  '01080260000060017f00', // The types.
  '020701016d01660000', // The import m.f.
  '0303020100', // The functions' types.
  '070f02047370696e0001046261636b0002', // The exports.
  '0a15020e000340200041016b22000d000b0b040010000b', // The code.
].join(''), 'hex');

const scenes = {
  names() {
    const cart = new Cart();
    const evaluated = eval('(function fromEval(callee) { return callee() + 1; })');
    const bundled = eval('(function bundled(callee) { return callee() + 1; })\n' +
                         '//# sourceURL=webpack:///src/part.js');
    repeat(() => new Cart(), () => cart.total(), () => cart.price, shop.aisles.restockEverything,
           evaluated, bundled,
           function () { return burn() + 1; }); // The nameless function.
  },

  async continuations() {
    for (const isRunning = timer(); isRunning();) await afterAwait();
  },

  // V8 makes a cons or a sliced string only of 13 characters or more.
  strings() {
    const thin = ['/a/directory/', 'thîn.js'].join('');
    const external = ['/a/directory/', 'éxternal.js'].join('');
    const wideExternal = ['/a/directory/', '外部.js'].join('');
    let cons = '/a/directory/';
    for (const part of ['größe', '-', '計算', '\ud83d', '\ude80', '.js']) cons += part;
    const functions = [
      compile('größe', '/a/directory/één.js'),
      compile('計算', '/a/directory/二.js'),
      compile('inCons', cons),
      compile('inSlice', ['skipped/a/directory/', 'slïce.js', 'skipped'].join('').slice(7, -7)),
      compile('inThin', thin),
      compile('inExternal', external),
      compile('inWideExternal', wideExternal),
      compile('inLongPath', `${'/directory'.repeat(200)}/long.js`),
    ];
    // A string that is used as a key becomes a pointer to its twin in the table of keys.
    ({ '/a/directory/thîn.js': 0 })[thin] = 1;
    // Only a string that has grown old can be made external.
    gc();
    gc();
    externalizeString(external);
    externalizeString(wideExternal);
    repeat(...functions);
  },

  // Each function lives for one round, and calls only the one that shares its number.
  churn() {
    const kept = [];
    for (let round = 0, isRunning = timer(); isRunning(); round++) {
      const number = 1000 + round % 9000;
      const source = `(function caller${number}(burn) { return callee${number}(burn) + 1;\n` +
                     `function callee${number}(burn) { return burn() + 1; } })`;
      kept[round % 3] = new vm.Script(source, { filename: `f${number}.js` }).runInThisContext();
      for (let i = 0; i < 40; i++) kept.forEach((each) => each(burn));
      gc();
    }
  },

  // The calls that are under way when their code is given up.
  deoptimizing() {
    const source = `(function (burn) {
      const settings = { step: 1 };
      function before(n) { return n + settings.step; }
      function after(n) { return n * 3 + settings.step; }
      function givesUp(n) {
        if (n) settings.step = 0.5;
        for (let i = 0; i < 100 * n; i++) burn();
        return 1;
      }
      function inlinedCaller(n) { return givesUp(n) + 1; }
      function optimized(n) { return after(inlinedCaller(n) + before(n)); }
      %NeverOptimizeFunction(givesUp);
      for (const each of [before, after, inlinedCaller, optimized]) {
        %PrepareFunctionForOptimization(each);
      }
      for (let i = 0; i < 10; i++) optimized(0);
      %OptimizeFunctionOnNextCall(optimized);
      optimized(0);
      optimized(1);
    })`;
    v8.setFlagsFromString('--allow-natives-syntax');
    for (let round = 0, isRunning = timer(); isRunning(); round++) {
      vm.runInThisContext(`${source} // ${round}`, 'deopt.js')(burn);
    }
  },

  // Calls that are so short that most samples fall in prologues, epilogues and builtins.
  edges() {
    const source = `(function () {
      function leftLeaf(a, b) { return a === b; }
      function rightLeaf(a) { return a + 1; }
      function left(a, b) { return leftLeaf(a, b) + 1; }
      function right(a) { return rightLeaf(a, 'one', 'too', 'many') + 1; }
      const a = ['a', 'b'].join(''), b = ['a', 'c'].join('');
      return function both() { for (let i = 0; i < 100000; i++) right(left(a, b)); };
    })()`;
    repeat(vm.runInThisContext(source, 'edges.js'));
  },

  // JSON.stringify() is written in C++, and calls toJSON().
  callbacks() {
    const leaf = { toJSON: function innerCallback() { return burn(); } };
    const root = { toJSON: function outerCallback() { return JSON.stringify([leaf]); } };
    repeat(function serialize() { return JSON.stringify([root]); });
  },

  regexps() {
    const subject = 'ab'.repeat(2000);
    repeat(function search() { return /(a|b)+c/.test(subject); });
  },

  wasm() {
    const imports = { m: { f: function imported() { burn(); } } };
    const { spin, back } = new WebAssembly.Instance(new WebAssembly.Module(WASM), imports).exports;
    repeat(function intoWasm() { spin(200000); }, function throughWasm() { back(); });
  },

  async workers() {
    const chain = JSON.stringify(path.join(__dirname, 'chain.js'));
    await Promise.all(['first', 'second'].map((name) => {
      const source = `(function ${name}Worker() { require(${chain}).spin(${2 * seconds}); })()`;
      return once(new Worker(source, { eval: true }), 'exit');
    }));
  },

  // Both children compile their own function as the same script, at the same place.
  async children() {
    if (cluster.isWorker) {
      repeat(compile(`child${cluster.worker.id}`, 'child.js'));
      process.exit();
    }
    cluster.setupPrimary({ args: [seconds, 'children'] });
    await Promise.all([1, 2].map(() => once(cluster.fork(), 'exit')));
  },
};

(async function main() {
  for (const name of process.argv.slice(3)) await scenes[name]();
})();
