/** Chooses a proxy from the environment by Go's rules, as kubectl does: http/httpproxy/proxy.go in golang/net. */
import { BlockList, isIP } from 'node:net';

const LOOPBACK = ['127.0.0.0/8', '::1'];

const withoutBrackets = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');
const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 4 ? 'ipv4' : 'ipv6');

/** `range` is an address, or a network in CIDR notation. */
function isInRange(address: string, range: string): boolean {
  const [, network = '', length] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  const longest = isIP(network) === 4 ? 32 : 128;
  if (!isIP(network) || Number(length) > longest) return false;
  const list = new BlockList();
  list.addSubnet(network, Number(length ?? longest), familyOf(network));
  return list.check(address, familyOf(address));
}

/** Whether one entry of NO_PROXY covers this host and port. */
function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [, name = entry, onlyPort = port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (name === '' || onlyPort !== port) return false;
  if (isIP(host)) return isInRange(host, withoutBrackets(name));
  // `example.com` covers that name and those below it. `.example.com` and `*.example.com` cover only those below it.
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : `.${host}`.endsWith(`.${domain}`);
}

export function proxyFor(server: URL, env: NodeJS.ProcessEnv): string | undefined {
  const read = (name: string): string => env[name] || (env[name.toLowerCase()] ?? '');
  const isTls = server.protocol === 'https:';
  const proxy = read(isTls ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  const host = withoutBrackets(server.hostname);
  if (proxy === '' || host === 'localhost') return undefined;
  const port = server.port || (isTls ? '443' : '80');
  const direct = [...LOOPBACK, ...read('NO_PROXY').toLowerCase().split(',')];
  if (direct.some((entry) => covers(entry.trim(), host, port))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}
