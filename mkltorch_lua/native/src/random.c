/* Generators. Only the next word is read here; maths.py has the distributions. */

enum { WORDS = 624, UNSEEDED = WORDS + 2 };

PUBLIC THGenerator *THGenerator_new(void)
{
    THGenerator *self = memset(THAlloc(sizeof *self), 0, sizeof *self);
    self->position = UNSEEDED;
    return self;
}

PUBLIC THGenerator *THGenerator_copy(THGenerator *self, THGenerator *source)
{
    *self = *source;
    return self;
}

PUBLIC void THGenerator_free(THGenerator *self) { free(self); }

PUBLIC int THGenerator_isValid(THGenerator *self)
{
    return self->position >= 0 && self->position < UNSEEDED;
}

static double nextUniform(THGenerator *self)
{
    return self->position < WORDS ? self->uniforms[self->position++] : mtth_drawUniform(self);
}

PUBLIC unsigned long THRandom_random(THGenerator *self) { return nextUniform(self) * 0x1p32; }

PUBLIC double THRandom_uniform(THGenerator *self, double low, double high)
{
    return nextUniform(self) * (high - low) + low;
}

PUBLIC int THRandom_bernoulli(THGenerator *self, double p)
{
    NEED(p >= 0 && p <= 1, 1, "must be >= 0 and <= 1");
    return nextUniform(self) <= p;
}
