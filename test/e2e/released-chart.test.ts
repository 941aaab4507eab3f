/** The chart takes the values of release 0.1.0, and a replica takes over that release's certificate Secret. */
import { load, loadAll } from 'js-yaml';
import t from 'tap';
import { startControlPlane } from '../support/control-plane.js';
import { untilRegistered } from '../support/landfall.js';
import { fingerprintOf, servedAt } from '../support/pki.js';
import { decoded, installRelease, render, SECRET } from '../support/release.js';
import { readReleased } from '../support/released.js';

/** The fields and items of `released` that `actual` lacks. Items may have moved, and others may have joined them. */
function lost(actual, released, at = '') {
  if (Array.isArray(released) && Array.isArray(actual)) {
    const isKept = (item) => actual.some((each) => lost(each, item).length === 0);
    return released.filter((item) => !isKept(item)).map((item) => `${at}: ${JSON.stringify(item)}`);
  }
  if (typeof released !== 'object' || !released || !actual) return actual === released ? [] : [`${at}: ${released}`];
  return Object.entries(released).flatMap(([name, value]) => lost(actual[name], value, `${at}.${name}`));
}

t.test('each value still has its effect', async (t) => {
  const objects = await render(readReleased('values.yaml'));
  for (const released of loadAll(readReleased('values-rendered.yaml'))) {
    const actual = objects.find(({ kind, metadata }) => kind === released.kind && metadata.name === 'landfall');
    t.same(lost(actual, released), [], released.kind);
  }
});

t.test("a copy of the release's values.yaml installs, and its Secret is served", async (t) => {
  const cluster = await startControlPlane();
  t.teardown(cluster.stop);
  const { data } = load(readReleased('secret.yaml'));
  const release = await installRelease(t, cluster, load(readReleased('default-values.yaml')));
  await cluster.api('PATCH', SECRET, { data });
  const replica = await release.start();
  await t.resolves(untilRegistered(cluster), 'the API server trusts the replica, and gets its verdicts');
  const served = await servedAt(replica.url);
  t.equal(served.fingerprint256, fingerprintOf(decoded(data)['tls.crt']), 'the certificate is the stored one');
  t.same((await cluster.api('GET', SECRET)).json.data, data, 'the Secret is unchanged');
});
