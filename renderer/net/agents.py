"""User agents: an ordinary Chrome's with our token added, and presets for common crawlers."""

from render_extract.renderer.options import Options
from render_extract.version import VERSION

TOKEN = "render-extract"
_GECKO = "AppleWebKit/537.36 (KHTML, like Gecko"
_DESKTOP = f"Mozilla/5.0 (X11; Linux x86_64) {_GECKO}) Chrome/{{chrome}}.0.0.0 Safari/537.36"
_MOBILE = f"Mozilla/5.0 (Linux; Android 10; K) {_GECKO}) Chrome/{{chrome}}.0.0.0 Mobile Safari/537.36"
_GOOGLEBOT = "compatible; Googlebot/2.1; +http://www.google.com/bot.html"
_RECENT_CHROME = "156"  # For requests that no browser makes.

PRESETS = {
    "googlebot": f"Mozilla/5.0 (Linux; Android 6.0.1; Nexus 5X Build/MMB29P) {_GECKO}) "
    f"Chrome/{{chrome}}.0.0.0 Mobile Safari/537.36 ({_GOOGLEBOT})",
    "googlebot-desktop": f"Mozilla/5.0 {_GECKO}; {_GOOGLEBOT}) Chrome/{{chrome}}.0.0.0 Safari/537.36",
    "bingbot": f"Mozilla/5.0 {_GECKO}; compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm) "
    "Chrome/{chrome}.0.0.0 Safari/537.36",
    "gptbot": f"Mozilla/5.0 {_GECKO}); compatible; GPTBot/1.1; +https://openai.com/gptbot",
    "oai-searchbot": f"Mozilla/5.0 {_GECKO}); compatible; OAI-SearchBot/1.0; +https://openai.com/searchbot",
    "claudebot": f"Mozilla/5.0 {_GECKO}; compatible; ClaudeBot/1.0; +claudebot@anthropic.com)",
    "perplexitybot": f"Mozilla/5.0 {_GECKO}; compatible; PerplexityBot/1.0; +https://perplexity.ai/perplexitybot)",
    "facebook": "facebookexternalhit/1.1 (+http://www.facebook.com/externalhit_uatext.php)",
    "twitterbot": "Twitterbot/1.0",
    "linkedinbot": "LinkedInBot/1.0 (compatible; Mozilla/5.0; Apache-HttpClient +http://www.linkedin.com)",
    "slackbot": "Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)",
}


def is_mobile(options: Options) -> bool:
    return options.device == "mobile" or (options.user_agent or "").lower() == "googlebot"


def user_agent(options: Options, browser_version: str = _RECENT_CHROME) -> str:
    ordinary = f"{_MOBILE if is_mobile(options) else _DESKTOP} {TOKEN}/{VERSION}"
    agent = PRESETS.get((options.user_agent or "").lower(), options.user_agent or ordinary)
    return agent.replace("{chrome}", browser_version.partition(".")[0])
