"""English words that carry grammar rather than a topic."""

FUNCTION_WORDS = frozenset(
    """
    a an the this that these those each every either neither some any no none all both few many much more most less
    least several such other others another own same enough
    i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his himself she her hers
    herself it its itself they them their theirs themselves one ones oneself someone somebody something anyone anybody
    anything everyone everybody everything nobody nothing who whom whose which what whoever whatever whichever
    about above across after against along amid among around as at before behind below beneath beside besides between
    beyond by despite down during except for from in inside into like near of off on onto out outside over past per
    since than through throughout till to toward towards under underneath unlike until up upon via with within without
    and or but nor so yet if unless because although though while whereas whether when whenever where wherever why how
    however therefore thus hence then there here now also too very just only even ever never not quite rather really
    still already again almost else perhaps maybe
    am is are was were be been being have has had having do does did doing done can cannot could may might must shall
    should will would ought get gets got gonna wanna gotta
    i'm i've i'd i'll we're we've we'd we'll you're you've you'd you'll he's he'd he'll she's she'd she'll it's it'd
    it'll they're they've they'd they'll that's there's here's who's what's where's let's isn't aren't wasn't weren't
    hasn't haven't hadn't don't doesn't didn't can't couldn't won't wouldn't shouldn't mustn't ain't
    oh ah uh um er hm hmm mm yeah yes okay ok well
    """.split()  # noqa: SIM905
)
