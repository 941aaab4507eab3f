import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { syncFolder } from '../../src/webhook/certificates/folder.js';
import { CertificateKeeper } from '../../src/webhook/certificates/keeper.js';
import { certificatesIn } from '../../src/webhook/certificates/pem.js';
import { renew } from '../../src/webhook/certificates/renewal.js';
import { memoryLog, mockApi } from '../support/mock-api.js';
import { DAY, newCa, tlsFiles } from '../support/pki.js';
import { scratch, until } from '../support/process.js';

const SPEC = { names: ['landfall.landfall.svc'], certLifetime: 90 * DAY, caLifetime: 900 * DAY };
const trusts = (bundle, cert) =>
  certificatesIn(bundle).some(({ publicKey }) => certificatesIn(cert)[0].verify(publicKey));

t.test('a leaf is renewed with a third of its life left, or when it does not fit', async (t) => {
  const now = Date.now();
  const first = await renew({}, SPEC, now, false);
  t.equal(await renew(first, SPEC, now + 59 * DAY, true), undefined);
  for (const renewed of [
    await renew(first, SPEC, now + 61 * DAY, true),
    await renew(first, { ...SPEC, names: ['other.landfall.svc'] }, now, true),
    await renew({ ...first, 'tls.key': first['ca.key'] }, SPEC, now, true),
  ]) {
    t.not(renewed['tls.crt'], first['tls.crt']);
    t.equal(renewed['ca.crt'], first['ca.crt']);
    t.ok(trusts(first['ca.crt'], renewed['tls.crt']));
  }
});

t.test('a new CA signs only once it is published, and the old one stays until it expires', async (t) => {
  const day = (count) => Date.now() + count * DAY;
  const spec = { ...SPEC, certLifetime: 2000 * DAY };
  const first = await renew({}, spec, day(0), false);
  const announced = await renew(first, spec, day(601), true);
  t.same([certificatesIn(announced['ca.crt']).length, announced['tls.crt']], [2, first['tls.crt']]);
  t.equal(await renew(announced, spec, day(602), false), undefined);
  const switched = await renew(announced, spec, day(602), true);
  t.notOk(trusts(first['ca.crt'], switched['tls.crt']));
  t.equal(switched['ca.crt'], announced['ca.crt']);
  const pruned = await renew(switched, spec, day(901), true);
  t.equal(certificatesIn(pruned['ca.crt']).length, 1);
  t.ok(trusts(pruned['ca.crt'], switched['tls.crt']));
});

t.test("an empty folder gets private keys, and somebody else's files are left alone", async (t) => {
  const empty = scratch();
  await syncFolder(empty, SPEC);
  for (const key of ['tls.key', 'ca.key']) t.equal(statSync(path.join(empty, key)).mode & 0o777, 0o600);
  const files = await tlsFiles(await newCa());
  const theirs = scratch(files);
  t.same(await syncFolder(theirs, SPEC), files);
  t.equal(readFileSync(path.join(theirs, 'tls.crt'), 'utf8'), files['tls.crt']);
});

/** A keeper of a mounted folder, with a registration whose bundle it keeps. */
async function mounted(t, files, options = {}) {
  const state = { bundle: '', isReadable: true, installed: [] };
  const { client, calls } = await mockApi(t, ({ method, body, send, fail }) => {
    if (!state.isReadable) return fail(404);
    if (method === 'PUT') state.bundle = atob(body.webhooks[0].clientConfig.caBundle);
    send({ webhooks: [{ clientConfig: { caBundle: btoa(state.bundle) } }] });
  });
  const [certDir, log] = [scratch(files), memoryLog()];
  // Short lifetimes only make the rounds quick, since the files are not the keeper's own.
  const all = { host: '127.0.0.1', certDir, registration: 'landfall', certLifetime: 1, caLifetime: 1, ...options };
  const keeper = new CertificateKeeper(all, client, log, (context) => {
    const readsSincePut = calls.length - 1 - calls.findLastIndex(({ method }) => method === 'PUT');
    state.installed.push({ ...context, bundle: state.bundle, readsSincePut });
  });
  t.teardown(() => keeper.stop());
  await keeper.start();
  await until('the bundle', () => state.bundle);
  return Object.assign(state, {
    log,
    mount: (next) => Object.entries(next).forEach(([name, text]) => writeFileSync(path.join(certDir, name), text)),
    serves: (next) => until('the certificate', () => state.installed.find(({ cert }) => cert === next['tls.crt'])),
    rounds(count) {
      const wanted = calls.length + count;
      return until('some rounds', () => calls.length >= wanted);
    },
  });
}

t.test('a mounted certificate from a new CA is served only after API servers have had time to trust it', async (t) => {
  const [before, after] = [await tlsFiles(await newCa()), await tlsFiles(await newCa())];
  const keeper = await mounted(t, before);
  keeper.mount(after);
  const { bundle, readsSincePut } = await keeper.serves(after);
  t.ok(trusts(bundle, before['tls.crt']) && trusts(bundle, after['tls.crt']));
  t.ok(readsSincePut >= 3);
});

t.test('with no registration to wait for, a new CA is served all the same', async (t) => {
  const keeper = await mounted(t, await tlsFiles(await newCa()));
  const after = await tlsFiles(await newCa());
  keeper.isReadable = false;
  keeper.mount(after);
  t.ok(await keeper.serves(after));
});

t.test('broken files are neither served nor published', async (t) => {
  const good = await tlsFiles(await newCa());
  const keeper = await mounted(t, good);
  for (const [files, problem] of [
    [{ ...(await tlsFiles(await newCa())), 'tls.key': good['tls.key'] }, /not the key of tls.crt/],
    [{ ...(await tlsFiles(await newCa())), 'tls.crt': '' }, /holds no PEM certificate/],
    [await tlsFiles(await newCa(), undefined, Date.now() - 2 * DAY), /tls.crt expired/],
  ]) {
    keeper.mount(files);
    await keeper.rounds(6);
    t.match(keeper.log.warnings().at(-1), problem);
    t.same([keeper.installed.length, keeper.bundle], [1, good['ca.crt']]);
  }
  keeper.bundle = '';
  await keeper.rounds(4);
  t.equal(keeper.bundle, good['ca.crt'], 'a wiped bundle is restored meanwhile');
});

t.test('a client CA that goes missing stays in force, and does not stop renewals', async (t) => {
  const [ca, clients] = [await newCa(), await newCa()];
  const clientCa = path.join(scratch({ 'ca.crt': clients.cert }), 'ca.crt');
  const keeper = await mounted(t, await tlsFiles(ca), { clientCa });
  rmSync(clientCa);
  const renewed = await tlsFiles(ca);
  keeper.mount(renewed);
  t.equal((await keeper.serves(renewed)).ca, clients.cert);
  await keeper.rounds(2);
  t.match(keeper.log.warnings().at(-1), clientCa);
});
