/** Seeded properties of the models. */
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { loadAll } from 'js-yaml';
import t from 'tap';
import { evaluate } from '../../src/index.js';
import { identityOf } from '../../src/kube/object.js';
import { leftOver } from '../../src/scheduling/host-ports/matching.js';
import { matches, parseSelector } from '../../src/kube/selector.js';
import { Store } from '../../src/state/store.js';
import { trimmer } from '../../src/state/trim.js';
import { scenario } from '../e2e/differential/port-scenarios.js';
import { ROOT } from '../support/process.js';

const holds = (t, name, property, numRuns = 300) =>
  t.doesNotThrow(() => fc.assert(property, { seed: 7, numRuns }), name);

const samples = readdirSync(path.join(ROOT, 'test/cases'), { recursive: true, encoding: 'utf8' })
  .filter((file) => /^(host|runk).*\.yaml$/.test(file))
  .sort()
  .flatMap((file) => loadAll(readFileSync(path.join(ROOT, 'test/cases', file), 'utf8')))
  .filter(Boolean);

t.test('matching', async (t) => {
  /** The most pods that can be placed, by trying every assignment. */
  const best = ([first, ...rest], used = []) =>
    first
      ? Math.max(
          best(rest, used),
          ...first.filter((node) => !used.includes(node)).map((node) => 1 + best(rest, [...used, node])),
        )
      : 0;
  const pods = (groups) => groups.flatMap((group) => Array(group.pods).fill(group.nodes));
  const groups = fc.array(
    fc.record({ pods: fc.integer({ min: 1, max: 3 }), nodes: fc.shuffledSubarray([1, 2, 3, 4, 5]) }),
    { minLength: 1, maxLength: 4 },
  );
  const agrees = (all) => leftOver(all) === all.at(-1).pods - (best(pods(all)) - best(pods(all.slice(0, -1))));
  holds(t, 'agrees with brute force', fc.property(groups, agrees), 1000);
});

t.test('label selectors', async (t) => {
  const [key, value] = [fc.constantFrom('a', 'example.com/b'), fc.constantFrom('x', 'y-1', '3')];
  const requirement = fc.tuple(key, value, value, fc.nat(6)).map(
    ([k, v, w, form]) =>
      [
        [k, (labels) => labels.has(k)],
        [`!${k}`, (labels) => !labels.has(k)],
        [`${k} == ${v}`, (labels) => labels.get(k) === v],
        [`${k}!=${v}`, (labels) => labels.get(k) !== v],
        [`${k} in (${v}, ${w})`, (labels) => [v, w].includes(labels.get(k))],
        [`${k} notin (${v},${w})`, (labels) => ![v, w].includes(labels.get(k))],
        [`${k}>2`, (labels) => labels.get(k) === '3'],
      ][form],
  );
  const labels = fc.array(fc.tuple(key, value)).map((entries) => new Map(entries));
  const means = (parts, each) =>
    matches(each, parseSelector(parts.map(([text]) => text).join(', '))) === parts.every(([, test]) => test(each));
  holds(t, 'mean what they say', fc.property(fc.array(requirement, { minLength: 1, maxLength: 3 }), labels, means));
  holds(
    t,
    'never throw',
    fc.property(fc.string(), (text) => void parseSelector(text)),
  );
});

t.test('a null or mistyped field anywhere breaks no policy', async (t) => {
  const junk = fc.constantFrom(
    null,
    '',
    'x',
    0,
    -1,
    1.5,
    true,
    [],
    [null],
    [[]],
    {},
    JSON.parse('{"__proto__": {"a": 1}, "toString": 1}'),
  );
  const spoiled = fc
    .tuple(fc.constantFrom(...samples), fc.array(fc.nat(), { minLength: 1, maxLength: 10, size: 'max' }), junk)
    .map(([sample, steps, value]) => {
      const spoil = (current, [step, ...rest]) => {
        const keys = Object.keys(typeof current === 'object' ? (current ?? {}) : {});
        if (step === undefined || keys.length === 0) return value;
        const key = keys[step % keys.length];
        return Object.assign(Array.isArray(current) ? [...current] : { ...current }, {
          [key]: spoil(current[key], rest),
        });
      };
      return { ...spoil(sample, steps), apiVersion: sample.apiVersion, kind: sample.kind };
    });
  const state = samples.filter((_, index) => index % 4 === 0);
  const survives = (object, other) =>
    evaluate(object, {
      oldObject: { ...other, apiVersion: object.apiVersion, kind: object.kind },
      state: [...state, other],
    }).errors.length === 0;
  holds(t, 'as the object, the old object or the state', fc.property(spoiled, spoiled, survives), 1000);
});

t.test('the state', async (t) => {
  const trim = trimmer();
  const verdict = (object, state) =>
    JSON.stringify(evaluate(object, { state }).findings.map(({ policy, severity, key }) => [policy, severity, key]));
  const sameWhenTrimmed = (seed) => {
    const { nodes, existing, changes } = scenario(seed);
    const state = [...nodes, ...existing];
    const stored = JSON.parse(JSON.stringify(state.flatMap((object) => trim(object) ?? []).reverse()));
    return verdict(changes[0], state) === verdict(changes[0], stored);
  };
  holds(t, 'gives the same verdict trimmed, serialised and in another order', fc.property(fc.nat(), sameWhenTrimmed));

  const emptiesAgain = (objects) => {
    const store = new Store();
    for (const object of objects) store.put(trim(object) ?? object);
    for (const { kindId, key } of objects.map(identityOf)) store.delete(kindId, key);
    const { nodes, ports, rbac, agents, runkConfigs } = store;
    const indexes = [nodes, agents, runkConfigs, ...Object.values(ports), ...Object.values(rbac)];
    return (
      indexes.every(({ size }) => size === 0) &&
      !['80/TCP', '443/TCP', '1883/TCP', '9100/TCP'].some((port) => ports.isClaimed(port))
    );
  };
  holds(
    t,
    'keeps nothing of what was deleted',
    fc.property(fc.array(fc.constantFrom(...samples), { maxLength: 60, size: 'max' }), emptiesAgain),
    100,
  );
});
