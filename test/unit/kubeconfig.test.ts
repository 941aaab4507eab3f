import path from 'node:path';
import t from 'tap';
import { Connection } from '../../src/live/connection.js';
import { loadContext } from '../../src/live/kubeconfig.js';
import { proxyFor } from '../../src/live/proxy.js';
import { yaml } from '../support/manifests.js';
import { mockApi } from '../support/mock-api.js';
import { scratch } from '../support/process.js';

delete process.env.KUBERNETES_SERVICE_HOST;

const config = (name, server, rest = {}) =>
  yaml({
    'current-context': name,
    contexts: [{ name, context: { cluster: 'shared', user: name, namespace: `${name}-space` } }],
    clusters: [{ name: 'shared', cluster: { server, 'certificate-authority': 'ca.crt' } }],
    users: [{ name, user: { tokenFile: 'token' } }],
    ...rest,
  });
const folder = scratch({
  'a/config': config('a', 'https://a.example.com'),
  'b/config': config('b', 'https://b.example.com'),
  'no-context': config('a', 'https://a.example.com', { 'current-context': '' }),
  'no-server': config('a', undefined),
  broken: 'users:\n  - token: "s3cret\n',
});
const at = (name) => path.join(folder, name);

t.test('in KUBECONFIG the first file to name something wins, and paths are relative to it', async (t) => {
  process.env.KUBECONFIG = ['missing', 'a/config', 'b/config'].map(at).join(path.delimiter);
  t.equal(loadContext({}).namespace, 'a-space');
  const other = loadContext({ context: 'b' });
  t.match(other.cluster, { server: 'https://a.example.com', 'certificate-authority': at('a/ca.crt') });
  t.equal(other.user.tokenFile, at('b/token'));
  t.equal(other.namespace, 'b-space');
});

t.test('--kubeconfig takes the place of KUBECONFIG', async (t) => {
  process.env.KUBECONFIG = at('a/config');
  t.equal(loadContext({ kubeconfig: at('b/config') }).cluster.server, 'https://b.example.com');
});

t.test('what is missing is named, and no other cluster is tried instead', async (t) => {
  process.env.KUBECONFIG = at('missing');
  t.throws(() => loadContext({}), /found no kubeconfig at .*missing/);
  t.throws(() => loadContext({ kubeconfig: at('missing') }), /cannot read .*missing/);
  t.throws(() => loadContext({ kubeconfig: at('no-context') }), /has no current context/);
  t.throws(() => loadContext({ kubeconfig: at('a/config'), context: 'z' }), /has no context named z/);
  t.throws(() => loadContext({ kubeconfig: at('no-server') }), /gives no server for the context a/);
  t.throws(() => loadContext({ kubeconfig: at('broken') }), { message: /^(?![^]*s3cret).*broken:\d+: / });
});

t.test('the default is in HOME, which a container may lack', async (t) => {
  delete process.env.KUBECONFIG;
  process.env.HOME = scratch({ '.kube/config': config('a', 'https://a.example.com') });
  t.equal(loadContext({}).namespace, 'a-space');
  delete process.env.HOME;
  t.throws(() => loadContext({}), /found no kubeconfig at \/\.kube\/config/);
});

t.test('a proxy is chosen as Go chooses it', async (t) => {
  const PROXY = 'http://proxy.example.com:3128';
  for (const [server, NO_PROXY, isProxied] of [
    ['api.example.com', '', true],
    ['api.example.com', '*', false],
    ['api.example.com', 'other, Example.com ', false],
    ['example.com', 'example.com', false],
    ['example.com', '.example.com,*.example.com', true],
    ['api.example.com', '*.example.com', false],
    ['notexample.com', 'example.com', true],
    ['example.com', 'example.com:443', false],
    ['example.com:6443', 'example.com:443,:6443', true],
    ['192.0.2.7', '192.0.2.0/24', false],
    ['192.0.2.7', '192.0.2.128/25,192.0.2.0/99,2.7', true],
    ['192.0.2.7:6443', '192.0.2.7:6443', false],
    ['[2001:db8::1]', '2001:db8::/32', false],
    ['[2001:db8::1]', '[2001:db8::1]:443', false],
    ['[2001:db8::1]', '2001:db8::2', true],
    ['localhost', '', false],
    ['127.0.0.2', '', false],
    ['[::1]', '', false],
  ]) {
    const proxy = proxyFor(new URL(`https://${server}`), { HTTPS_PROXY: PROXY, NO_PROXY });
    t.equal(proxy, isProxied ? PROXY : undefined, `${server} with NO_PROXY=${NO_PROXY}`);
  }
  const env = { HTTPS_PROXY: '', https_proxy: 'proxy.example.com:3128' };
  t.equal(proxyFor(new URL('https://example.com'), env), PROXY, 'lower case works, and the scheme may be left out');
  t.equal(proxyFor(new URL('http://example.com'), env), undefined, 'HTTPS_PROXY is not for plain HTTP');
});

t.test("a server's address", async (t) => {
  const connect = (cluster) => new Connection({ cluster, user: { token: 's3cret' }, namespace: 'default' });
  const sent = async (server) => (await connect({ server }).requestOptions({})).headers.Authorization;
  t.equal(await sent('https://127.0.0.1'), 'Bearer s3cret', 'a token is sent over TLS');
  t.equal(await sent('http://127.0.0.1'), undefined, 'and not over plain HTTP');
  t.equal(connect({ server: 'localhost:8001' }).server, 'http://localhost:8001', 'with no scheme it is plain');
  t.equal(
    connect({ server: 'localhost:1', 'certificate-authority': 'ca' }).server,
    'https://localhost:1',
    'unless it has a CA',
  );
  t.throws(() => connect({ server: 'https://a b' }), /not an HTTP address/, 'a broken one is refused');
  const badProxy = { server: 'https://127.0.0.1', 'proxy-url': 'ftp://me:s3cret@127.0.0.1' };
  t.throws(() => connect(badProxy), { message: /^(?!.*s3cret).*not an http, https or socks5/ }, "so is a proxy's");
});

t.test('a read is retried when client-go would retry it', async (t) => {
  const now = { 'retry-after': '0' };
  for (const [what, answer, method, attempts] of [
    ['429 with Retry-After', (call) => call.fail(429, now), undefined, 3],
    ['502 with Retry-After', (call) => call.fail(502, now), undefined, 3],
    ['500 without', (call) => call.fail(500), undefined, 1],
    ['403 with Retry-After', (call) => call.fail(403, now), undefined, 1],
    ['a write', (call) => call.fail(429, now), 'PUT', 1],
  ]) {
    const { client, calls } = await mockApi(t, answer, { retries: 2 });
    await client.json('/api', { method }).catch(() => undefined);
    t.equal(calls.length, attempts, what);
  }
  const answers = [({ response }) => response.destroy(), ({ send }) => send({ ok: true })];
  const { client } = await mockApi(t, (call) => answers.shift()(call), { retries: 1 });
  t.same(await client.json('/api'), { ok: true }, 'a connection that is reset');
});

t.test('a credential plugin', async (t) => {
  const apiVersion = 'client.authentication.k8s.io/v1';
  /** The plugin's token is the number of times that it has run. */
  async function withPlugin(status, exec = {}, handle = ({ send }) => send({})) {
    const runs = path.join(scratch(), 'runs');
    const output = JSON.stringify({ apiVersion, kind: 'ExecCredential', status });
    const args = ['-c', 'echo >> "$1"; printf "$2" $(wc -l < "$1")', 'sh', runs, output];
    const api = await mockApi(t, handle, { user: { exec: { apiVersion, command: 'sh', args, ...exec } } });
    const twice = () => Promise.allSettled([api.client.json('/api'), api.client.json('/api')]);
    const tokens = async () => (await twice(), await twice(), api.calls.map(({ token }) => token).join());
    return { tokens, get: () => api.client.json('/api') };
  }
  const token = '%s';
  t.equal(await (await withPlugin({ token })).tokens(), '1,1,1,1', 'a token with no expiry is kept');
  const expired = await withPlugin({ token, expirationTimestamp: '2020-01-01T00:00:00Z' });
  t.equal(await expired.tokens(), '1,1,2,2', 'one that has expired is replaced');
  const refused = await withPlugin({ token }, {}, (call) => (call.token === '1' ? call.fail(401) : call.send({})));
  t.equal(await refused.tokens(), '1,1,2,2', 'so is one that the server refuses');

  for (const [status, exec, cause] of [
    [{}, {}, /neither a token nor a certificate/],
    [{ clientKeyData: 'key' }, {}, /only one of a certificate and its key/],
    [{}, { args: ['-c', 'echo s3cret'] }, /^(?!.*s3cret).*did not print an ExecCredential/],
    [{}, { args: ['-c', 'exit 3'] }, /plugin sh failed: it ended with exit code 3/],
    [{}, { command: './none', installHint: 'Install\nit.' }, /none failed: no such file or folder\. Install it\./],
    [{ token }, { interactiveMode: 'Always' }, /needs a terminal/],
  ]) {
    await t.rejects((await withPlugin(status, exec)).get(), cause, cause.source);
  }
});
